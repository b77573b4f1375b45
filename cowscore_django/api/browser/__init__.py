"""A person's browser in a session, to record a reference: the cookie, the banner, and a login of its own."""
