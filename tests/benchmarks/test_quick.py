"""The benchmark runs, and its checks can fail. No test here looks at a time."""

import json
import subprocess
import sys

import pytest

from benchmarks.measures import MEASURES
from benchmarks.timing import WrongAnswer, interleave, ratio
from devtools import ROOT


def bench(*arguments):
    return subprocess.run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
def test_every_measure_runs_at_the_quick_size(tmp_path):
    done = bench("--quick", "--no-peers", "--json", tmp_path / "findings.json")
    assert done.returncode == 0, done.stderr
    assert "fsync on" in done.stdout
    findings = json.loads((tmp_path / "findings.json").read_text())
    assert {name for name, found in findings.items() if found} == MEASURES.keys() - {"peers"}
    counted = [*findings["abilities"], *(f for f in findings["outside"] if f["what"] == "added queries")]
    assert all(finding["met"] for finding in counted), counted


def test_an_unknown_measure_is_named():
    done = bench("speed")
    assert done.returncode == 2
    assert "no measure 'speed'" in done.stderr


def test_a_contender_that_answers_differently_stops_the_run():
    with pytest.raises(WrongAnswer):
        interleave({"right": lambda n: n, "lazy": lambda n: min(n, 4)}, rounds=3)


def test_a_ratio_pairs_the_rounds():
    finding = ratio("read", [2, 40, 9], [1, 10, 3], at_most=2.5)
    assert (finding.figure, finding.spread, finding.met) == ("3.00×", "2.00–4.00", False)
