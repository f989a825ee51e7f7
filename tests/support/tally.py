"""tally.py [EXIT_STATUS JUNIT_REPORT]...: print the sum of several test runs, and fail if any did."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case):
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def tally(status, report):
    counts = Counter(map(outcome, ElementTree.parse(report).iter("testcase")) if report.exists() else ())
    if status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main(arguments):
    runs = zip(arguments[::2], arguments[1::2])
    total = sum((tally(int(status), Path(report)) for status, report in runs), Counter())
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
