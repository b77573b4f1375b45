"""Run an agent on tasks, and report on the results. An agent's own process imports this package without Django."""
