"""An instance of a task: the rows that its `setup` plants, and the values of its `vars` and dates."""
