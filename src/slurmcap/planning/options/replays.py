"""Runs the replays that the plan asks for, side by side, and none of them twice.

A piece of `Work` is a generator: it yields the trials that it needs next, and is sent their
outcomes. Several advance in step, so the plan is the same however many cores or machines run it.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from slurmcap.planning.options.outcome import Outcome
from slurmcap.planning.options.trials import Bench, Trial
from slurmcap.scenarios.workers import RunAll

T = TypeVar("T")
U = TypeVar("U")
Work = Generator[list[Trial], list[Outcome], T]


class Replays:
    def __init__(self, bench: Bench, run_all: RunAll, progress: Callable[[int], None]) -> None:
        self.done: dict[Trial, Outcome] = {}
        self._bench, self._run_all, self._progress = bench, run_all, progress

    def finish(self, work: Work[T]) -> T:
        try:
            trials = next(work)
            while True:
                if new := [trial for trial in dict.fromkeys(trials) if trial not in self.done]:
                    self.done.update(zip(new, self._run_all(self._bench, new), strict=True))
                    self._progress(len(self.done))
                trials = work.send([self.done[trial] for trial in trials])
        except StopIteration as stop:
            value: T = stop.value
            return value


def replayed(trial: Trial) -> Work[Outcome]:
    [outcome] = yield [trial]
    return outcome


def together(works: Iterable[Work[T]]) -> Work[list[T]]:
    pending = dict(enumerate(works))
    answers: dict[int, Any] = dict.fromkeys(pending)
    results: dict[int, T] = {}
    while pending:
        asked = {}
        for place, work in list(pending.items()):
            try:
                asked[place] = work.send(answers[place])
            except StopIteration as stop:
                results[place] = stop.value
                del pending[place]
        outcomes = iter((yield [trial for trials in asked.values() for trial in trials]))
        answers = {place: [next(outcomes) for _ in trials] for place, trials in asked.items()}
    return [results[place] for place in sorted(results)]


def both(first: Work[T], second: Work[U]) -> Work[tuple[T, U]]:
    works: list[Work[Any]] = [first, second]
    one, other = yield from together(works)
    return one, other
