"""Our pages in the host's admin. Django's autodiscovery imports this; each module registers its own models."""
