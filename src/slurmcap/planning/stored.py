"""Keeps each quarter's plan, so that the next can be told how good its forecast was."""

import json
from pathlib import Path
from urllib.parse import quote

from slurmcap.phrases import UNIT
from slurmcap.plain_data import to_plain
from slurmcap.planning.demand.forecast import QUARTERS_AHEAD
from slurmcap.planning.results import Plan, Score
from slurmcap.private_files import write_text
from slurmcap.units import counted, number, percent
from slurmcap.warehouse.quarters import Quarter


def store(plan: Plan, archive: Path) -> None:
    text = json.dumps(to_plain(plan), indent=1, allow_nan=False)
    write_text(_path(archive, plan, plan.period), text + "\n")


def score_previous(plan: Plan, quarter: Quarter, archive: Path) -> Score | None:
    """Against the latest stored plan that foretold this quarter. A damaged one is passed over."""
    observed = next((q.observed for q in plan.forecast.past if q.quarter == str(quarter)), None)
    if observed is None:
        return None
    for back in range(1, QUARTERS_AHEAD + 1):
        earlier = str(quarter.shifted(-back))
        try:
            stored = json.loads(_path(archive, plan, earlier).read_bytes())
            [said] = (q for q in stored["forecast"]["quarters"] if q["quarter"] == str(quarter))
            expected, low, high = (float(said[key]) for key in ("expected", "low", "high"))
        except (OSError, ValueError, KeyError, TypeError):
            continue
        is_within = low - 1e-6 <= observed <= high + 1e-6
        error = expected / observed - 1 if observed else None
        off = (
            f", so it was {percent(abs(error))} too {'high' if error > 0 else 'low'}"
            if error
            else ""
        )
        statement = (
            f"The plan of {earlier} expected demand of {counted(expected, UNIT[plan.resource])} "
            f"(likely {number(low)} to {number(high)}). It came to {number(observed)}{off}, "
            f"{'within' if is_within else 'outside'} that range."
        )
        return Score(earlier, expected, low, high, observed, error, is_within, statement)
    return None


def _path(archive: Path, plan: Plan, period: str) -> Path:
    return archive / "plans" / f"{quote(plan.cluster, safe='')}-{plan.resource}-{period}.json"
