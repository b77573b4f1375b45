import argparse
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks import report
from benchmarks.measures import MEASURES
from benchmarks.stage import FULL, QUICK, Stage
from benchmarks.timing import WrongAnswer
from devtools import SetupError


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure against plain Django and the peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(MEASURES)}; all by default")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: shows that it runs, and judges no target")
    parser.add_argument("--no-peers", action="store_true", help="leave out the peers, which come from PyPI")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the findings to a file")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")

    started, findings, failed = time.monotonic(), {}, False
    try:
        with Stage(QUICK if options.quick else FULL, peers=not options.no_peers) as stage:
            report.heading(stage)
            for name, measure in MEASURES.items():
                if name not in (options.names or MEASURES):
                    continue
                try:
                    findings[name] = list(measure(stage))
                except WrongAnswer as error:
                    failed = True
                    print(f"\n{name} gives no figures, because of a wrong answer. {error}", file=sys.stderr)
                else:
                    report.table(name, measure.__doc__ or "", findings[name], judged=not options.quick)
                stage.stop_servers()
    except SetupError as error:
        print(f"The benchmark stopped: {error}", file=sys.stderr)
        return 1
    report.summary([f for found in findings.values() for f in found], time.monotonic() - started, not options.quick)
    if options.json:
        options.json.write_text(json.dumps({name: list(map(asdict, found)) for name, found in findings.items()}))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
