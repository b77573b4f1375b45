"""Which sessions are a task's references, and whether they still fit the real data."""
