"""Count verdicts against their labels, and put the result into words."""

import json


def result_of(settings, played):
    verdicts = [_verdict(each) for each in played if each.label]
    return {
        **counts(verdicts),
        "settings": settings,
        "misses": [verdict for verdict in verdicts if verdict["miss"]],
        "verdicts": verdicts,
    }


def counts(verdicts):
    right = [verdict for verdict in verdicts if verdict["right"]]
    wrong = [verdict for verdict in verdicts if not verdict["right"]]
    faulty = [verdict for verdict in wrong if verdict["faulty"]]
    return {
        "right": len(right),
        "right_passed": sum(verdict["passed"] for verdict in right),
        "wrong": len(wrong),
        "wrong_passed": sum(verdict["passed"] for verdict in wrong),
        "conflicted": sum(verdict["status"] == "conflicted" for verdict in verdicts),
        "faulty": len(faulty),
        "faulty_named": sum(verdict["first_wrong"] == verdict["faulty"] for verdict in faulty),
    }


def overall(results):
    return counts([verdict for result in results.values() for verdict in result["verdicts"]])


def _verdict(played):
    document, label = played.document, played.label
    score = document["score"] or {}
    passed, first_wrong = bool(score.get("passed")), score.get("first_wrong")
    if not score:
        miss = f"was {document['status']}"
    elif passed != label.right:
        miss = "is wrong, and passed" if passed else "is right, and failed"
    elif played.faulty and first_wrong != played.faulty:
        miss = f"went wrong in operation {played.faulty}, and the score names {first_wrong}"
    else:
        miss = None
    return {
        "case": played.name,
        "session": document["id"],
        "right": label.right,
        "why": label.why,
        "faulty": played.faulty,
        "status": document["status"],
        "passed": passed,
        "first_wrong": first_wrong,
        "miss": miss,
        "feedback": score.get("feedback") or document["reason"] or "",
    }


def report(results):
    for host, result in results.items():
        yield f"{host} learnt {json.dumps(result['settings'])}"
        for miss in result["misses"]:
            yield f"  {miss['case']} ({miss['why']}) {miss['miss']}"
            yield from (f"      {line}" for line in miss["feedback"].splitlines())
    yield ""
    yield "| host | right passed | wrong passed | conflicted | faulty operation named |"
    yield "| --- | --- | --- | --- | --- |"
    row = "| {0} | {right_passed} of {right} | {wrong_passed} of {wrong} | {conflicted} | {faulty_named} of {faulty} |"
    for host, figures in {**results, "all": overall(results)}.items():
        yield row.format(host, **figures)


def transcript(played):
    """What each request of a session changed and sent, for reading against its label."""
    label = played.label
    yield f"{played.name}: {'right' if label.right else 'wrong'}, {label.why}" if label else played.name
    if played.document["reason"]:
        yield "  {status}: {reason}".format(**played.document)
    for operation in played.document["operations"]:
        mark = "  <- faulty" if operation["number"] == played.faulty else ""
        yield "  {number} {method} {path} {status_code}".format(**operation) + mark
        for change in operation["changes"]:
            before, after = change["before"] or {}, change["after"] or {}
            values = {name: value for name, value in after.items() if value != before.get(name)}
            yield f"      {change['action']} {change['table']} {change['key']} {values}"
        yield from (f"      {effect['kind']}: {effect['summary']}" for effect in operation["effects"])
