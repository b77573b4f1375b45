"""What a task asks beyond rows: `forbid`, `checks` and e-mail."""
