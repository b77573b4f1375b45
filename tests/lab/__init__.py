"""A host with every awkward thing that a schema or a view can have."""
