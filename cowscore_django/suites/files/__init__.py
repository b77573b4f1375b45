"""Read and validate task files."""
