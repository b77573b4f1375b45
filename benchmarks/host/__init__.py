"""evalsite with one more app, whose table of 20 columns has the UUID keys that the peers do best with."""
