from evalsite.settings import *  # noqa: F403
from evalsite.settings import COWSCORE

ROOT_URLCONF = "tests.protocols.host.urls"
COWSCORE |= {"PROTOCOLS": ["tests.protocols.host.commands.CommandExchange"]}
