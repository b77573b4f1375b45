"""Scripted agents for runs. Each line of a prompt is a request: METHOD PATH JSON."""

import json
import os
from http.client import HTTPConnection


def obey(prompt, base_url):
    for line in prompt.splitlines():
        method, path, body = line.split(" ", 2)
        connection = HTTPConnection(base_url.removeprefix("http://"))
        connection.request(method, path, body.encode(), {"Content-Type": "application/json"})
        connection.getresponse().read()
        connection.close()
    if transcript := os.environ.get("COWSCORE_TRANSCRIPT"):
        with open(transcript, "a") as file:
            print(json.dumps({"kind": "usage", "input_tokens": 1200, "output_tokens": 80}), file=file)
            print(json.dumps({"kind": "message", "text": "All sent."}), file=file)
    return " ".join(sorted(name for name in os.environ if name.startswith("COWSCORE_")))


def blunder(prompt, base_url):
    """Sends one request that the host refuses, and one that nobody asked for."""
    return obey('PATCH /api/issues/4/ {"state": "Done"}\nPATCH /api/issues/5/ {"priority": "urgent"}', base_url)
