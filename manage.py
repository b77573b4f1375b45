#!/usr/bin/env python
"""Django's command line, for evalsite."""

import atexit
import gc
import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    atexit.register(gc.freeze)  # the last collection would take a fifth of a short command's time
    execute_from_command_line(sys.argv)
