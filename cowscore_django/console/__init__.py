"""The `cowscore` console script: `run`, `compare`, `report` and `mcp` against a site's address, with no database."""
