"""A connection that holds a session's transaction, and imitates autocommit for the host."""
