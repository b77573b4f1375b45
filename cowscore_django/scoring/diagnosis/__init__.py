"""Judge each operation, and find the cause of a mistake."""
