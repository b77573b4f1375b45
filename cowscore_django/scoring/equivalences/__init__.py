"""When two different values mean the same: new keys, the current time, the acting user."""
