"""The kinds of work that the imaginary users submit, and when they submit it."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from slurmcap.cluster.arrays import Floats
from slurmcap.demo.site import A100, EXPORTED_AT, OPENED_AT, V100, ZONE, NodeType
from slurmcap.units import DAY, HOUR

RESEARCH = ("language", "vision", "robotics")
EVERYONE = (*RESEARCH, "imaging", "chatbot", "teaching")


@dataclass(frozen=True)
class Habit:
    names: tuple[str, ...]
    partition: str
    qos: str
    per_day: float  # submissions, at the start of the history
    sizes: dict[int, float]  # how likely each number of GPUs is, or of CPUs
    median_hours: float
    spread: float = 1.2  # the sigma of a lognormal run time
    growth: float = 1.0  # the rate at the end of the history, over that at the start
    rush: float = 1.0  # the rate on the eve of a deadline, over the usual one
    accounts: tuple[str, ...] = RESEARCH
    max_hours: int = 72
    tasks: tuple[int, ...] = ()  # the sizes of its arrays
    is_pipeline: bool = False  # comes after a CPU job, and is followed by an evaluation
    is_interactive: bool = False
    has_gpus: bool = True
    gpu_type: NodeType | None = None  # the one that it asks for by name
    user: int | None = None  # if it is one person's
    since: date = date.min


SMALL = {1: 0.3, 2: 0.3, 4: 0.3, 8: 0.1}
FEW = {1: 0.5, 2: 0.28, 4: 0.22}
CORES = {4: 0.2, 8: 0.2, 16: 0.3, 32: 0.2, 64: 0.1}
SINGLE = {1: 0.85, 2: 0.15}
TRAINING = ("train", "train-baseline", "ablation", "distill", "rl-policy", "eval")
SESSIONS = ("interactive", "jupyter", "bash")
SWEEPS = ("lr-sweep", "seed-sweep", "hparam-search")
FILLING = ("embed-corpus", "batch-score", "synth-data")

# fmt: off
HABITS = (
    Habit(("serve-chat", "serve-code"), "train", "serving", 0.5, {2: 0.6, 4: 0.4}, 80, 0.5,
          growth=1.6, accounts=("chatbot",), max_hours=168),
    Habit(("serve-embed", "serve-rerank"), "gpu", "serving", 0.6, {1: 0.6, 2: 0.4}, 80, 0.5,
          growth=1.2, accounts=("chatbot",), max_hours=168, gpu_type=A100),
    Habit(("pretrain", "pretrain-moe"), "train", "deadline", 0.35, {16: 1.0}, 14, 0.6,
          growth=1.3, rush=1.3, accounts=("language", "vision"), max_hours=48),
    Habit(("finetune", "release-eval"), "train", "deadline", 4, {2: 0.4, 4: 0.45, 8: 0.15}, 5, 0.9,
          growth=1.3, rush=1.6, accounts=(*RESEARCH, "chatbot"), max_hours=48),
    Habit(TRAINING, "train", "normal", 10, SMALL, 15, 1.0, growth=1.1, rush=1.2),
    Habit(("train",), "train", "normal", 1, {4: 0.6, 8: 0.4}, 5, 0.8, is_pipeline=True),
    # One person's sweeps take all the GPUs that the limit allows.
    Habit(SWEEPS, "train", "normal", 0.3, {4: 1.0}, 7, 0.4, rush=1.5, tasks=(8, 12, 16), user=7),
    # A new lab.
    Habit(TRAINING, "train", "normal", 4, SMALL, 12, accounts=("agents",), since=date(2026, 7, 6)),
    Habit(TRAINING, "gpu", "normal", 8, FEW, 15, 1.0, growth=1.1, rush=1.4, accounts=EVERYONE),
    Habit(("train-ddp",), "gpu", "normal", 0.5, {8: 1.0}, 8, 0.9, gpu_type=A100),
    Habit(("md-run",), "gpu", "normal", 2, SINGLE, 10, 0.8, accounts=("fluids",), gpu_type=V100),
    Habit(("segment",), "gpu", "normal", 3, FEW, 10, 0.8, accounts=("imaging",)),
    Habit(SESSIONS, "gpu", "normal", 4, SINGLE, 1.5, 1.0, accounts=EVERYONE, max_hours=8,
          is_interactive=True),
    Habit(("basecall", "fold"), "genomics", "owner", 2, SINGLE, 18, 0.6, accounts=("genomics",)),
    Habit(("cfd", "mesh"), "cpu", "normal", 3, {64: 0.3, 128: 0.45, 256: 0.25}, 16, 0.8,
          growth=1.2, accounts=("fluids", "robotics"), has_gpus=False),
    Habit(("align", "dedup", "make-plots"), "cpu", "normal", 7, CORES, 9,
          accounts=("genomics", "language", "teaching"), has_gpus=False),
    Habit(("bootstrap", "stata"), "cpu", "normal", 2.5, {32: 0.5, 64: 0.5}, 16, 0.7,
          accounts=("economics",), has_gpus=False),
    Habit(FILLING, "preempt", "scavenger", 0.3, FEW, 12, 0.5, max_hours=24, tasks=(8, 12, 16)),
    Habit(("monte-carlo",), "preempt", "scavenger", 0.15, {32: 1.0}, 12, 0.5, accounts=("fluids",),
          max_hours=24, tasks=(8, 16), has_gpus=False),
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
        self.day = day = np.array([each.toordinal() for each in local])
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
        rate *= (1 + (habit.rush - 1) * self.urgency) * (self.day >= habit.since.toordinal())
        starts = np.repeat(self.hours, rng.poisson(rate / per_visit))
        return np.floor(starts + rng.uniform(0, HOUR, len(starts)))
