"""A help desk that keeps history with the common packages, and has bookkeeping of its own beside real work."""
