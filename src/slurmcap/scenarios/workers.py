"""Runs many replays of the same jobs side by side. `flows.dask_runner` does so elsewhere."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, TypeVar

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Task_contra = TypeVar("Task_contra", contravariant=True)
Answer_co = TypeVar("Answer_co", covariant=True)
Count = Callable[[int], object]  # is told how many are done


class Replayer(Protocol[Task_contra, Answer_co]):
    """Holds what all the tasks share, which then travels to a worker only once."""

    def run(self, task: Task_contra, /) -> Answer_co: ...


class RunAll(Protocol):
    def __call__(
        self, replayer: Replayer[Task, Answer], tasks: Sequence[Task], count: Count = ..., /
    ) -> list[Answer]: ...


Workers = Callable[[], AbstractContextManager[RunAll]]


def gathered(answers: Iterable[Answer], count: Count | None) -> list[Answer]:
    done = []
    for answer in answers:
        done.append(answer)
        if count:
            count(len(done))
    return done


@contextmanager
def threads(most: int) -> Iterator[RunAll]:
    """The simulator frees the GIL, so threads are as good as processes, and share the jobs."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(min(most, cores or 1))

    def run_all(
        replayer: Replayer[Task, Answer], tasks: Sequence[Task], count: Count | None = None
    ) -> list[Answer]:
        return gathered(pool.map(replayer.run, tasks), count)

    try:
        yield run_all
    finally:
        pool.shutdown(cancel_futures=True)
