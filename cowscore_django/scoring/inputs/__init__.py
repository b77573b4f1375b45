"""What the scorer is given: an attempt, a goal and the settings, all as plain data."""
