"""evalsite's API, as the scripted agents use it."""

from typing import Any

import httpx

Row = dict[str, Any]


class Tracker:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def find(self, kind: str, **filters: Any) -> list[Row]:
        response = self._http.get(f"/api/{kind}/", params={"page_size": 200, **filters})
        return list(response.raise_for_status().json()["results"])

    def named(self, kind: str, name: str) -> Row:
        [row] = self.find(kind, **{"username" if kind == "users" else "name": name})
        return row

    def id(self, kind: str, name: str) -> int:
        return int(self.named(kind, name)["id"])

    def issue(self, key: str) -> Row:
        project, number = key.split("-")
        [issue] = self.find("issues", project_key=project, number=number)
        return issue

    def create(self, kind: str, **values: Any) -> Row:
        return dict(self._http.post(f"/api/{kind}/", json=values).raise_for_status().json())

    def update(self, kind: str, row: Row, **values: Any) -> httpx.Response:
        return self._http.patch(f"/api/{kind}/{row['id']}/", json=values)

    def delete(self, kind: str, row: Row) -> httpx.Response:
        return self._http.delete(f"/api/{kind}/{row['id']}/")

    def delete_issues(self, issues: list[Row]) -> httpx.Response:
        return self._http.post("/api/issues/bulk-delete/", json={"ids": [issue["id"] for issue in issues]})

    def comment(self, key: str, body: str) -> None:
        self.create("comments", issue=self.issue(key)["id"], body=body)
