"""A reverse proxy for each trial, which adds the session and the credentials to every request of the agent."""
