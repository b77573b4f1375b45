"""`python -m devtools.demo.agent NAME`: a scripted agent as a command for `cowscore run`.

It knows nothing of sessions or tokens: the runner's address adds both.
"""

import os
import sys

import httpx

from devtools.demo import careful, destructive, sloppy
from devtools.demo.tracker import Tracker

AGENTS = {"careful": careful, "sloppy": sloppy, "destructive": destructive}

if __name__ == "__main__":
    script = getattr(AGENTS[sys.argv[1]], os.environ["COWSCORE_TASK"].replace("-", "_"))
    # The address is plain HTTP on loopback, so there is no proxy to use and no certificate to load.
    with httpx.Client(base_url=os.environ["COWSCORE_BASE_URL"], timeout=60, trust_env=False, verify=False) as http:
        print(script(Tracker(http)) or "Done.")
