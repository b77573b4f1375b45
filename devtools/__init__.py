"""What `make` runs: set-up, private services and the demo. None of it ships in the wheel."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class SetupError(Exception):
    """Something that the developer has to put right; the message says how."""
