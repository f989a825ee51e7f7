"""Readers for what the daemon serves."""

import re

ROLLUPS = ("cpu", "core", "socket", "node", "global")

SAMPLE = re.compile(r"([a-zA-Z_:][\w:]*)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def rows(reply, group):
    return reply["groups"][group]["rows"]


def total(reply, group, event):
    """The event's count over all rows, or None where it was not measured."""
    counts = [row["counts"][event] for row in rows(reply, group) if event in row["counts"]]
    return sum(counts) if counts else None


def counts_by(reply, group, event, *keys):
    """{the row's key: count}, with a tuple for several keys."""
    counts = {}
    for row in rows(reply, group):
        if event in row["counts"]:
            key = tuple(row[name] for name in keys) if len(keys) != 1 else row[keys[0]]
            assert key not in counts, f"two rows for {key}"
            counts[key] = row["counts"][event]
    return counts


def assert_explained(entry, cause):
    assert entry["cause"] == cause, entry
    assert entry["reason"] and entry["remedy"], entry


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = {}
        for line in text.splitlines():
            if line and not line.startswith("#"):
                name, labels, value = SAMPLE.fullmatch(line).groups()
                key = (name, frozenset(LABEL.findall(labels or "")))
                assert key not in self.samples, f"repeated series: {line}"
                self.samples[key] = float(value)

    def series(self, family, **labels):
        """[(labels, value)] of the family's series that have these labels."""
        wanted = {(name, str(value)) for name, value in labels.items()}
        return [(dict(has), value) for (name, has), value in self.samples.items() if name == family and wanted <= has]

    def sum(self, family, **labels):
        """None where there is no such series."""
        values = [value for _, value in self.series(family, **labels)]
        return sum(values) if values else None

    def event_series(self):
        return {key: value for key, value in self.samples.items() if key[0].startswith("perf_")}

    def assert_none_fell_since(self, earlier):
        for key, value in self.event_series().items():
            assert key[0].startswith("perf_metric_") or value >= earlier.samples.get(key, 0), key
