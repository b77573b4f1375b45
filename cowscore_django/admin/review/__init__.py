"""The review queue, and the pages on which a person promotes or discards a session's work."""
