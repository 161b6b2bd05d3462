"""One value as a line has it, both ways. What Slurm would refuse or replace is refused."""

import math
import re

from slurmcap.cluster.settings import CONF
from slurmcap.cluster.settings.fields import BACKFILL, LIMITS, default_of
from slurmcap.cluster.settings.rows import Key, Value
from slurmcap.cluster.settings.text import TIMES, parse_number, parse_seconds, value_text
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import Draft
from slurmcap.units import MINUTE

# The words that a line may add or take away, in Slurm's spelling.
WORDS = {
    "AccountingStorageEnforce": ("associations", "limits", "qos", "safe", "wckeys"),
    "PriorityType": ("priority/basic", "priority/multifactor"),
    "PriorityFlags": tuple(f"NO_NORMAL_{own}" for own in ("ALL", "ASSOC", "PART", "QOS", "TRES")),
    "PriorityFavorSmall": ("YES", "NO"),
    "PreemptType": ("preempt/none", "preempt/partition_prio", "preempt/qos"),
    "PreemptMode": ("OFF", "CANCEL", "REQUEUE"),
    "SchedulerType": ("sched/backfill", "sched/builtin"),
    # DenyOnLimit rejects a job that could never start, and the replay lists such a job either way.
    "Flags": ("OverPartQOS", "PartitionTimeLimit", "DenyOnLimit"),
}
_SPELLED = {word.lower(): word for words in WORDS.values() for word in words}
_MOST = 2**32 - 3  # Slurm keeps the two numbers above for "not set" and "no limit"
_RANGES = {
    **dict.fromkeys(("PriorityTier", "PriorityJobFactor"), (0, 65_533)),
    "bf_interval": (1, 10_800),
    "bf_max_job_test": (1, 1_000_000),
    "bf_resolution": (1, 3600),
    "bf_window": (1, 43_200),
}
_NO_LIMIT = ("-1", "unlimited", "infinite")
_AMOUNT = re.compile(r"(\d{1,12})([kmgtp]?)")


def not_simulated(what: str, way_out: str = "Leave that out of the scenario.") -> SlurmcapError:
    return SlurmcapError(f"The replay cannot simulate {what}.\n{way_out}")


def read_value(key: Key, text: str) -> Value | None:
    """Not for lists. None is no limit."""
    name, text = key.name, text.lower()
    if name in WORDS:
        return _word(key, text)
    if text == "-1" and (key.owner.place in ("qos", "association") or name == "bf_interval"):
        return -1 if name == "bf_interval" else default_of(key)
    if name in TIMES:
        return _seconds(key, text)
    number, (least, most) = parse_number(text), _RANGES.get(name, (0, _MOST))
    if number is None or not least <= number <= most or (number % 1 and name != "UsageFactor"):
        if (name, text) == ("Fairshare", "parent"):
            raise not_simulated("Fairshare=parent")
        what = {"UsageFactor": "a number", "GraceTime": "a number of seconds"}
        raise SlurmcapError(
            f"{name} cannot be {text!r}.\n"
            f"Give {what.get(name, 'a whole number')} from {least} to {most}."
        )
    return number * MINUTE if name == "bf_window" else number


def _word(key: Key, text: str) -> Value:
    if key.name == "PriorityFavorSmall":
        text = {"true": "yes", "1": "yes", "false": "no", "0": "no"}.get(text, text)
    if key.name == "PreemptMode" and text in ("off", "cluster"):
        # A QOS cannot opt out, and elsewhere Slurm takes `cluster` for OFF.
        return "cluster" if key.owner.place == "qos" else "off"
    if text not in map(str.lower, WORDS[key.name]):
        raise not_simulated(f"{key.name}={text}", f"Choose from {', '.join(WORDS[key.name])}.")
    return text == "yes" if key.name == "PriorityFavorSmall" else text


def _seconds(key: Key, text: str) -> Value | None:
    if text in _NO_LIMIT and key.name in ("MaxTime", "MaxWall", "PreemptExemptTime"):
        return default_of(key)
    seconds = parse_seconds(text)
    may_be_zero = key.name in ("PreemptExemptTime", "PriorityDecayHalfLife")
    if seconds is None or seconds > _MOST or not (seconds or may_be_zero):
        raise SlurmcapError(
            f"{key.name} cannot be {text!r}.\n"
            "Give a time as Slurm writes it: 90 (minutes), 12:00:00, or 2-0 (days and hours)."
        )
    return seconds if key.name == "PreemptExemptTime" else whole_minutes(seconds)


def whole_minutes(seconds: float) -> float:
    return math.ceil(seconds / MINUTE) * MINUTE


def read_amount(key: Key, text: str) -> float | None:
    """Of one TRES. Memory counts from MiB, and the rest from 1."""
    if text == "-1" and key.name in LIMITS:
        return None
    if not (found := _AMOUNT.fullmatch(text)) or (key.tres, found[2]) == ("mem", "k"):
        raise SlurmcapError(
            f"{key.name} cannot have {text!r} for {key.tres}.\n"
            f"Give a whole number, as in {key.name}={key.tres}=16."
        )
    power = "kmgtp".index(found[2]) + (-1 if key.tres == "mem" else 1) if found[2] else 0
    return float(int(found[1]) * 1024**power)


def written(key: Key, value: Value | None) -> str:
    """An inferred value becomes the nearest that Slurm takes."""
    name = key.name
    if value is None:
        return "-1"
    if isinstance(value, str | tuple):
        words = value.split(",") if isinstance(value, str) else value
        return ",".join(_SPELLED.get(word, word) if name in WORDS else word for word in words)
    if name == "MaxTime" and math.isinf(value):
        return "UNLIMITED"
    if isinstance(value, bool) or value < 0 or name in (*TIMES, "UsageFactor"):
        return value_text(name, value)
    least, most = _RANGES.get(name, (0, math.inf))
    return str(round(min(max(value / MINUTE if name == "bf_window" else value, least), most)))


def scheduler_parameters(draft: Draft, *changed: str) -> str:
    """The whole line. An entry that is only inferred is left out, unless it is to change."""
    entries = list(draft.entries(Key(CONF, "SchedulerParameters")))
    for key in (Key(CONF, name) for name in BACKFILL):
        is_set = (draft.is_known(key) or key in draft.named) and draft.value(key) != default_of(key)
        if is_set or key.name in changed:
            entries.append(f"{key.name}={written(key, draft.value(key))}")
    return f"SchedulerParameters={','.join(entries)}"
