"""A host for copying rows: trees, counters, an encrypted field, and each kind of many-to-many link."""
