"""A scripted agent. Each line of its prompt is a request: METHOD PATH [JSON]."""

import os
import sys
from http.client import HTTPConnection


def obey(prompt, base_url):
    statuses = []
    for line in prompt.splitlines():
        method, path, *body = line.split(" ", 2)
        connection = HTTPConnection(base_url.removeprefix("http://"))
        connection.request(method, path, body[0].encode() if body else None, {"Content-Type": "application/json"})
        statuses.append(str(connection.getresponse().status))
        connection.close()
    return " ".join(statuses)


async def chatty(prompt, base_url):
    print("thinking")
    return obey(prompt, base_url)


if __name__ == "__main__":
    print(obey(sys.stdin.read(), os.environ["COWSCORE_BASE_URL"]))
