"""The kinds of work that the imaginary users submit, and when they submit it."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from slurmcap.cluster.arrays import Floats
from slurmcap.demo.site import EXPORTED_AT, OPENED_AT, ZONE
from slurmcap.units import DAY, HOUR

RESEARCH = ("language", "vision", "robotics", "biology")
EVERYONE = (*RESEARCH, "product", "interns")


@dataclass(frozen=True)
class Habit:
    names: tuple[str, ...]
    partition: str
    qos: str
    per_day: float  # submissions, at the start of the history
    gpus: dict[int, float]  # how likely each size is
    median_hours: float
    spread: float = 1.2  # the sigma of a lognormal run time
    growth: float = 1.0  # the rate at the end of the history, over that at the start
    rush: float = 1.0  # the rate on the eve of a deadline, over the usual one
    accounts: tuple[str, ...] = RESEARCH
    max_hours: int = 72
    tasks: tuple[int, ...] = ()  # the sizes of its arrays
    is_pipeline: bool = False  # comes after a CPU job, and is followed by an evaluation
    is_interactive: bool = False


SMALL = {1: 0.42, 2: 0.2, 4: 0.2, 8: 0.18}
SINGLE = {1: 0.85, 2: 0.15}
TRAINING = ("train", "train-baseline", "ablation", "distill", "rl-policy", "eval")
SESSIONS = ("interactive", "jupyter", "bash")
SWEEPS = ("lr-sweep", "seed-sweep", "hparam-search")
FILLING = ("embed-corpus", "batch-score", "synth-data")

# fmt: off
HABITS = (
    Habit(("serve-chat", "serve-code"), "h100", "serving", 1.1, {2: 0.5, 4: 0.4, 8: 0.1}, 80, 0.5,
          growth=2.2, accounts=("product",), max_hours=168),
    Habit(("serve-embed", "serve-rerank"), "a100", "serving", 1.3, {1: 0.6, 2: 0.4}, 80, 0.5,
          growth=1.2, accounts=("product",), max_hours=168),
    Habit(("pretrain", "pretrain-moe"), "h100", "deadline", 1.6, {16: 0.68, 32: 0.29, 64: 0.03},
          18, 0.7, growth=1.7, rush=1.3, accounts=("language", "vision"), max_hours=48),
    Habit(("finetune", "release-eval"), "h100", "deadline", 12, {2: 0.25, 4: 0.35, 8: 0.4}, 5, 1.0,
          growth=1.55, rush=1.6, accounts=(*RESEARCH, "product"), max_hours=48),
    Habit(("finetune", "release-eval"), "a100", "deadline", 5, {2: 0.4, 4: 0.4, 8: 0.2}, 4, 1.0,
          rush=1.8, accounts=(*RESEARCH, "product"), max_hours=48),
    Habit(TRAINING, "h100", "normal", 31, SMALL, 8.5, growth=1.7, rush=1.2),
    Habit(TRAINING, "a100", "normal", 25, SMALL, 8, growth=1.1, rush=1.4, accounts=EVERYONE),
    Habit(("train-ddp",), "h100", "normal", 1.8, {16: 0.8, 32: 0.2}, 9, 0.9, growth=1.4, rush=1.4),
    Habit(("train-ddp",), "a100", "normal", 0.6, {16: 1.0}, 8, 0.9),
    Habit(SWEEPS, "h100", "normal", 0.8, SINGLE, 3, 0.8, growth=1.4, rush=2.0,
          tasks=(8, 12, 16, 32, 64)),
    Habit(SWEEPS, "a100", "normal", 0.6, SINGLE, 2, 0.8, rush=2.0, accounts=EVERYONE,
          tasks=(8, 12, 16, 32, 48)),
    Habit(("train",), "h100", "normal", 3.5, {4: 0.6, 8: 0.4}, 5, 0.8, growth=1.4,
          is_pipeline=True),
    Habit(SESSIONS, "h100", "normal", 5, SINGLE, 1.5, 1.0, growth=1.4, max_hours=8,
          is_interactive=True),
    Habit(SESSIONS, "a100", "normal", 12, SINGLE, 1.5, 1.0, accounts=EVERYONE, max_hours=8,
          is_interactive=True),
    Habit(FILLING, "h100", "scavenger", 0.6, SINGLE, 6, 0.5, max_hours=24, tasks=(16, 24, 40)),
    Habit(FILLING, "a100", "scavenger", 0.4, SINGLE, 6, 0.5, max_hours=24, tasks=(16, 24, 32)),
    Habit(("tokenize", "dedup", "make-plots"), "cpu", "normal", 12, {0: 1.0}, 0.7,
          accounts=EVERYONE, max_hours=24),
)
# fmt: on

DEADLINES = (date(2026, 1, 29), date(2026, 5, 15), date(2026, 8, 3), date(2026, 9, 24))
RUSH_DAYS = 12
HOLIDAYS = (date(2025, 12, 24), date(2026, 1, 2))
BY_WEEKDAY = np.array([1.15, 1.25, 1.25, 1.2, 1.05, 0.5, 0.6])
BY_HOUR = np.array(
    [5, 3, 2, 2, 2, 2, 3, 5, 9, 15, 19, 19, 15, 17, 20, 20, 19, 17, 13, 10, 9, 9, 9, 7]
)


class Calendar:
    """How busy people are in each hour of the history."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.hours = np.arange(OPENED_AT, EXPORTED_AT, HOUR)
        local = [datetime.fromtimestamp(at, ZONE) for at in self.hours]
        day = np.array([each.toordinal() for each in local])
        is_holiday = (HOLIDAYS[0].toordinal() <= day) & (day <= HOLIDAYS[1].toordinal())
        daily_factor = rng.gamma(25, 1 / 25, np.ptp(day) + 1)[day - day[0]]
        self.rhythm = (
            BY_HOUR[[each.hour for each in local]]
            / BY_HOUR.mean()
            * BY_WEEKDAY[[each.weekday() for each in local]]
            * np.where(is_holiday, 0.6, 1)
            * daily_factor
        )
        days_left = np.array([deadline.toordinal() for deadline in DEADLINES])[:, None] - day
        self.urgency = np.where(days_left >= 0, 1 - days_left / RUSH_DAYS, 0).max(axis=0).clip(0)

    def draw(self, habit: Habit, per_visit: float, rng: np.random.Generator) -> Floats:
        """The moments when someone sits down to submit, on average, `per_visit` of these."""
        trend = np.linspace(1, habit.growth, len(self.hours))
        rate = habit.per_day * HOUR / DAY * trend * self.rhythm
        rate *= 1 + (habit.rush - 1) * self.urgency
        starts = np.repeat(self.hours, rng.poisson(rate / per_visit))
        return np.floor(starts + rng.uniform(0, HOUR, len(starts)))
