"""What an operation did: row triggers give the values, the statement log says how and why."""
