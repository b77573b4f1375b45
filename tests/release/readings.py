"""
The facts that a release reports about a dump, and how a later release is held to them.

Sentences are left out, since their wording may improve. test_surface.py has the full lists of JSON keys.
"""

import json
from collections import Counter

import pytest
import yaml

from tests.release import stage

RUNS = ("good", "bad")
FIGURES = "passed overall structure content precision recall f1 efficiency matched wrong missing extra first_wrong"


class Line(dict):
    """A mapping that is written as {key: value, …}."""


def pick(document, keys):
    return Line({key: document[key] for key in keys.split()})


def read(site, admin, ids):
    calls = [["show", id, "--json"] for id in ids.values()] + [["report", run, "--json"] for run in RUNS]
    *shown, good, bad, compared = map(json.loads, stage.cowscore(site, *calls, ["compare", *RUNS, "--json"]))
    export = admin.get("/admin/cowscore/auditentry/export.jsonl").raise_for_status()
    entries = [json.loads(line) for line in export.text.splitlines()]
    return {
        "ids": ids,
        "sessions": dict(zip(ids, map(session, shown), strict=True)),
        "runs": {"good": run(good), "bad": run(bad), "compared": pick(compared, "difference verdict regressed")},
        "audit": {
            "events": Line(Counter(entry["event"] for entry in entries)),
            "decisions": [
                pick(entry, "event agent request reviewer comment") for entry in entries if entry["event"] != "did"
            ],
        },
    }


def session(document):
    facts = {"is": pick(document, "status role task answer")}
    if score := document["score"]:
        facts["score"] = pick(score, f"{FIGURES} answer_ok reference custom")
        facts["score"]["met"] = [expectation["met"] for expectation in score["expectations"]]
    return facts | {"operations": [operation(each) for each in document["operations"]]}


def operation(document):
    facts = Line(request="{method} {path} {status_code}".format(**document))
    facts |= {key: document[key] for key in ("label", "decision", "promoted") if document[key]}
    if changes := document["changes"]:
        facts["changes"] = dict(Counter("{action} {model}".format(**change) for change in changes))
    if effects := document["effects"]:
        facts["effects"] = dict(Counter("{kind} {state}".format(**effect) for effect in effects))
    if score := document["score"]:
        facts |= {key: score[key] for key in ("verdict", "utility", "cause", "recovery") if score[key] is not None}
        if findings := score["findings"]:
            facts["findings"] = dict(Counter(finding["kind"] for finding in findings))
    return facts


def run(document):
    return {
        "totals": pick(document, "agent trials passed errors pass_rate pass_k means input_tokens output_tokens"),
        "results": [pick(result, "task trial session status overall") for result in document["results"]],
        "endpoints": [pick(endpoint, "method route impact calls causes") for endpoint in document["endpoints"]],
    }


def differences(then, now, path=""):
    """Where `now` departs from `then`. It may have more keys, at any depth."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now[key], f"{path}/{key}") if key in now else [f"{path}/{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif now != (pytest.approx(then, abs=1e-6) if isinstance(then, float) else then):
        yield f"{path} was {then!r}, and is {now!r}"


def as_yaml(facts):
    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(Line, lambda dumper, line: dumper.represent_mapping("tag:yaml.org,2002:map", line, True))
    Dumper.add_representer(float, lambda dumper, number: dumper.represent_float(round(number, 6)))
    return yaml.dump(facts, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=110)
