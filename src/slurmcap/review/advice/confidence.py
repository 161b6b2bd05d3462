"""How sure the advice is, and how often the method has been right on this cluster."""

import math
from collections.abc import Sequence

from slurmcap.planning.choice import year_chances
from slurmcap.planning.planner import Advice
from slurmcap.review.advice import words
from slurmcap.review.schema.plan import Confidence, PastTest
from slurmcap.units import WEEK, counted

FEWEST_SURE_WEEKS, FEWEST_SURE_TESTS = 7, 2


def confidence(advice: Advice, tests: Sequence[PastTest]) -> Confidence:
    site, best, nothing = advice.goal.situation, advice.best, advice.options[0]
    record = track_record(tests)
    if advice.verdict in ("no_advice", "one_user") or not advice.stated.promises:
        return Confidence(level="none", statement=f"No option is recommended. {record}")
    weeks, held = math.floor(site.covered_seconds / WEEK), sum(own.is_in_range for own in tests)
    chance, without = (
        max(year_chances(advice.stated, own.option).values(), default=0) for own in (best, nothing)
    )
    if site.is_question:
        odds = "It has no margin, so longer waits are as likely as not."
    else:
        lead = "With no change" if best is nothing else "With this change"
        covered = " that it covers" * (advice.stated.promises < site.recorded.keys())
        odds = f"{lead}, the chance of missing a promise{covered} is {words.chance(chance)}"
        odds += " in the worst quarter of the year"
        odds += " after delivery" * bool(best.first)
        odds += "." if best is nothing else f"; without it, {words.chance(without)}."
    doubt = f"It rests on only {counted(max(weeks, 1), 'week')} of history." * (
        weeks < FEWEST_SURE_WEEKS
    )
    has_failed = held < len(tests) / 2
    is_low = any(own.observed_seconds > own.range_seconds[1] for own in tests)
    warning = f"So the real risk may be {'higher' if is_low else 'lower'}."
    warning *= has_failed and not site.is_question
    statement = " ".join(filter(None, [odds, doubt, record, warning]))
    if doubt or chance > 0.5 or has_failed:
        return Confidence(level="low", statement=f"Not sure. {statement}")
    if len(tests) >= FEWEST_SURE_TESTS and held >= 0.7 * len(tests) and not site.is_question:
        return Confidence(level="high", statement=f"Confident. {statement}")
    return Confidence(level="medium", statement=f"Fairly sure. {statement}")


def track_record(tests: Sequence[PastTest]) -> str:
    held = sum(own.is_in_range for own in tests)
    if not tests:
        return "There is no earlier quarter here to test the method on."
    if len(tests) == 1:
        side = "longer" if tests[0].observed_seconds > tests[0].predicted_seconds else "shorter"
        waits = "much as" if held else f"{side} than"
        return f"We tested the method on your last quarter: the waits were {waits} it predicted."
    return (
        f"We tested the method on your last {len(tests)} quarters. It was right about the waits "
        f"in {held or 'none'} of them, and aims to be right four times in five."
    )
