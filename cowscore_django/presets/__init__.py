"""Settings for known hosts. Each module has SETTINGS, which the COWSCORE setting extends."""
