#!/usr/bin/python3
"""Measure perfstatd beside its peers and a bare C program, on the same events."""

import argparse
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its writer of perf.data

from benchlib import (branches, cgroups, control, interfaces, interval, memory, overhead, page, probes,  # noqa: E402
                      report, sampling, scrape, start)
from benchlib.session import BenchError, Session  # noqa: E402


def large_store(session: Session) -> None:
    status = subprocess.run([session.built("bench/large_store")], check=False).returncode
    if status != 0:
        raise BenchError(f"large_store ended with status {status}")


# These share one table.
COMPARISONS: dict[str, Callable[[Session], report.Comparison]] = {
    "scrape": scrape.compare,
    "interval": interval.compare,
    "replay": sampling.compare_replay,
    "sampling": sampling.compare_live,
    "blocks": branches.compare,
    "memory": memory.compare,
    "probes": probes.compare,
}
# These have no peer and print their own results.
STANDALONE: dict[str, Callable[[Session], None]] = {
    "cgroups": cgroups.measure,
    "control": control.measure,
    "default": sampling.measure_default,
    "interfaces": interfaces.measure,
    "large-store": large_store,
    "overhead": overhead.measure,
    "page": page.measure,
    "start": start.measure,
}


def parse_arguments() -> tuple[Session, list[str]]:
    known = [*COMPARISONS, *STANDALONE]
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The exit status is 1 if something could not be measured. A missed target is not.")
    parser.add_argument("--build", metavar="DIR", type=Path, required=True, help="the build directory")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds, with rougher figures")
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"any of {', '.join(known)}; the default is all")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in known:
            parser.error(f"unknown benchmark {name!r}; choose from {', '.join(known)}")
    rounds, seconds = (3, 1) if arguments.quick else (5, 4)
    return Session(arguments.build.resolve(), rounds, seconds), [n for n in known if n in (arguments.names or known)]


def main() -> int:
    session, names = parse_arguments()
    # Unwinding stops the programs that are being measured.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    failures: list[str] = []
    comparisons: list[report.Comparison] = []

    print(report.heading(), flush=True)
    for name in filter(COMPARISONS.__contains__, names):
        try:
            comparisons.append(COMPARISONS[name](session))
        except (BenchError, OSError) as error:
            failures.append(f"{name}: {error}")
    if comparisons:
        print(f"\n{report.table(comparisons, session)}", flush=True)

    for name in filter(STANDALONE.__contains__, names):
        print(flush=True)
        try:
            STANDALONE[name](session)
        except (BenchError, OSError) as error:
            failures.append(f"{name}: {error}")

    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
