"""One user's requests to a host, in a session or for real. A request that does not go as its case says raises."""

import itertools

import httpx

from devtools.services import clients


def connect(url, session=None, **credentials):
    """Keeps no connection open: a server may close an idle one just as a request is sent on it."""
    limits = httpx.Limits(max_keepalive_connections=0)
    return clients.client(url, session=session, timeout=180, limits=limits, **credentials)


class Client:
    _ticks = itertools.count(1)

    def __init__(self, url, ids, session=None, after_first_write=None, **credentials):
        self.http = connect(url, session, **credentials)
        self.ids = ids
        self.count = 0
        self.faulty = None
        self._after_first_write = after_first_write

    def __getitem__(self, name):
        """The key of a row that the seed made."""
        return self.ids[name]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.http.close()

    def log_in(self, user):
        """Log in for real, and return the `headers` or `cookies` that the user's other clients send."""
        raise NotImplementedError

    def furnish(self):
        """Make those of the first rows that are easier to make by requests than in the seed, and add their keys."""

    def bustle(self):
        """What production does whatever the task: it writes unrelated rows, and takes the next numbers."""
        raise NotImplementedError

    def tick(self):
        """A number that production has not used yet."""
        return next(self._ticks)

    def fault(self):
        """Label the last request as the one that went wrong."""
        self.faulty = self.count

    def send(self, method, path, expect, **options):
        response = self.http.request(method, path, **options)
        self.count += 1
        assert response.status_code in expect, f"{method} {path}: {response.status_code} {self.explain(response)}"
        return response

    def explain(self, response):
        return response.text[:1500]

    def wrote(self):
        work, self._after_first_write = self._after_first_write, None
        if work:
            work()


class JsonClient(Client):
    root = "/"

    def get(self, path, **query):
        return self.send("GET", self.url(path), [200], params=query or None).json()

    def post(self, path, body=None, /, **fields):
        return self.write("POST", path, body or fields)

    def patch(self, path, body=None, /, **fields):
        return self.write("PATCH", path, body or fields)

    def put(self, path, /, **fields):
        return self.write("PUT", path, fields)

    def delete(self, path, body=None):
        self.write("DELETE", path, body)

    def refused(self, method, path, /, **fields):
        self.send(method, self.url(path), [400, 404, 405, 406, 409], json=fields)

    def write(self, method, path, body):
        response = self.send(method, self.url(path), [200, 201, 204], json=body)
        self.wrote()
        return response.json() if response.content else None

    def url(self, path):
        return path if path.startswith(("/", "http:")) else f"{self.root}{path}"
