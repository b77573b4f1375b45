"""Read a stored run: its results, statistics, comparisons and exports. Nothing here writes to the database."""
