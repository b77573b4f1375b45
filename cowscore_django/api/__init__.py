"""The HTTP side: joining a session, and the control API."""
