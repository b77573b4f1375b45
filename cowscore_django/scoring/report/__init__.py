"""Put a score into words."""
