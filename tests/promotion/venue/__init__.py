"""A host whose rules live only in its code: a box office, with logins, locks, counters and made-up values."""
