"""What one run measures, for how long, and in which order."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class BenchError(Exception):
    """A figure cannot be measured, or would not be a fair one."""


@dataclass(frozen=True)
class Session:
    build: Path
    rounds: int
    seconds: int  # of one measurement

    def built(self, name: str) -> str:
        path = self.build / name
        if not path.is_file():
            raise BenchError(f"{path} is not built")
        return str(path)

    def interleave(self, title: str, trials: Sequence[Callable[[], Result]]) -> list[list[Result]]:
        """Run every trial once a round, and return each trial's results.

        The order rotates, so that a change in the machine's speed favours nobody.
        """
        results: list[list[Result]] = [[] for _ in trials]
        for round_index in range(self.rounds):
            print(f"{title}: round {round_index + 1} of {self.rounds}", file=sys.stderr, flush=True)
            for turn in range(len(trials)):
                index = (round_index + turn) % len(trials)
                results[index].append(trials[index]())
        return results
