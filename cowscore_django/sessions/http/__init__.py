"""A request as an operation: kept so that it can run again, served, and noted for the journal."""
