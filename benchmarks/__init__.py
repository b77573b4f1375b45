"""`make bench`: cowscore beside plain Django and the peers. docs/performance.md has the method and the figures."""
