"""Each measure yields findings, and its docstring is printed above them. They run in this order."""

from benchmarks.measures import admin, growth, memory, opening, peers, profile, requests, scoring, trials

MEASURES = {
    "peers": peers.speed,
    "abilities": peers.abilities,
    "outside": requests.outside,
    "held": requests.held,
    "cheap": requests.cheap,
    "moving": requests.moving,
    "forwarded": requests.forwarded,
    "trials": trials.throughput,
    "profile": profile.profile,
    "long": growth.long_session,
    "logged": growth.logged_session,
    "rebuild": growth.rebuild,
    "opening": opening.opening,
    "scoring": scoring.against_the_peer,
    "scoring-growth": scoring.growth,
    "memory": memory.memory,
    "admin": admin.pages,  # last: it leaves 100,000 sessions behind
}
