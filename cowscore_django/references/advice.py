"""What to add to a task, from the score of its own reference."""

from typing import Any

from cowscore_django.scoring.result import ScoreResult


def missing_allowances(result: ScoreResult) -> list[str]:
    """Entries of `allow` for what the reference did and nobody asked for."""
    found = []
    for row in (row for row in result.rows() if row["model"] and row["state"] in ("extra", "wrong")):
        unasked = [each["field"] for each in row["fields"] if not each["ok"] and "before" in each]
        if row["state"] == "wrong":
            unasked = [each["field"] for each in row["fields"] if each["field"] in unasked and _stayed(each)]
        if row["action"] == "update" and unasked:
            found.append(f"{{update: {row['model']}, may_change: [{', '.join(unasked)}]}}")
        elif row["action"] != "update" and row["state"] == "extra":
            found.append(f"{{{'create' if row['action'] == 'insert' else 'delete'}: {row['model']}}}")
    return list(dict.fromkeys(found))


def _stayed(entry: dict[str, Any]) -> bool:
    return bool(entry["before"] == entry.get("expected"))


def differing_selectors(result: ScoreResult) -> list[str]:
    """
    Selectors for what differs between two replays, to suggest for `ignore`.

    The scorer reports rows that are too unlike to pair as missing and extra. The same requests made them in the same
    order, so they are paired by position here. If their numbers differ, the whole model is suggested.
    """
    found: set[str] = set()
    unpaired: dict[str, dict[str, list[dict[str, object]]]] = {}
    for row in result.rows():
        label = row["model"] or row["table"]
        if row["state"] == "wrong":
            found.update(f"{label}.{entry['field']}" for entry in row["fields"] if not entry["ok"])
        elif row["state"] != "matched":
            side = "expected" if row["state"] == "missing" else "actual"
            values = {entry["field"]: entry.get(side) for entry in row["fields"]}
            unpaired.setdefault(label, {"expected": [], "actual": []})[side].append(values)
    for label, sides in unpaired.items():
        pairs = zip(sides["expected"], sides["actual"], strict=False)
        names = {name for one, other in pairs for name in one.keys() | other.keys() if one.get(name) != other.get(name)}
        whole = not names or len(sides["expected"]) != len(sides["actual"])
        found.update([label] if whole else (f"{label}.{name}" for name in names))
    return sorted(found)
