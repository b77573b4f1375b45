"""A run as JUnit XML: a test case for each trial."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cowscore_django.runs.reports.summary import RunSummary

# XML 1.0 cannot hold these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def junit(summary: RunSummary) -> str:
    """`summary` must have been made with `output=True`."""
    counts = {"tests": summary.trials, "failures": summary.failed, "errors": summary.errors, "skipped": summary.pending}
    totals = {name: str(count) for name, count in counts.items()} | {"time": f"{summary.usage['seconds'] or 0:.3f}"}
    root = Element("testsuites", {name: count for name, count in totals.items() if name != "skipped"}, name="cowscore")
    started = summary.run.created_at.strftime("%Y-%m-%dT%H:%M:%S")
    suite = SubElement(root, "testsuite", totals, name=summary.run.label, timestamp=started)
    for result in summary.results:
        trial = result.trial
        case = SubElement(suite, "testcase", classname=summary.run.label, name=str(trial))
        case.set("time", f"{trial.seconds or 0:.3f}")
        if result.status == "pending":
            SubElement(case, "skipped", message="The run was stopped before this trial ended.")
        elif not result.passed:
            tag = "failure" if result.counts else "error"
            problem = SubElement(case, tag, type=result.status, message=result.why)
            problem.text = result.reason + (f"\n\ncowscore show {trial.session_id}" if trial.session_id else "")
        for tag, text in (("system-out", trial.stdout), ("system-err", trial.stderr)):
            if text:
                SubElement(case, tag).text = text
    indent(root)
    return _FORBIDDEN.sub("\ufffd", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')
