"""Say what a session's changes do in the host's own words: names for keys, and verbose names for columns."""
