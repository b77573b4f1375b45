"""A host that saves many-to-many links as Plane does: it soft-deletes them all, and adds them anew."""
