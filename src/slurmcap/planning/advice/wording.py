"""The recommendation and how sure it is, for a reader with a minute to spare."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slurmcap import units
from slurmcap.analysis.targets import QUESTION
from slurmcap.phrases import UNIT, sentence
from slurmcap.planning.advice.decision import Bar, Decision, Lack
from slurmcap.planning.advice.describing import action, hardware
from slurmcap.planning.advice.outlook import Outlook
from slurmcap.planning.options.outcome import PoolOutcome
from slurmcap.planning.options.study import PoolFacts, Study
from slurmcap.planning.options.weighing import Weighed
from slurmcap.planning.results import Confidence, Level, Option
from slurmcap.units import money, times

# For each: what is lacking, and the way out.
LACKS: dict[Lack, tuple[str, str]] = {
    "blocked": (
        "the data failed a check",
        "Mend what the checks of data quality report, and run this again.",
    ),
    "failed_check": (
        "the replay of its jobs failed its check against the record",
        "The replayed queue grew without end, and the real one did not. Load the cluster's nodes "
        "and settings, which `slurmcap collect` exports, or state its capacity.",
    ),
    "no_starts": (
        "it does not say when jobs started",
        "Without real waits, the replay cannot be checked. Export the jobs with sacct's Start.",
    ),
    "no_sizes": (
        "it lacks the jobs' sizes. Export them from sacct, with AllocTRES",
        "A replay needs to know what each job held.",
    ),
    "no_run_times": (
        "none of its jobs took any time. Export them from sacct, with Start and End",
        "A replay needs to know how long each job ran.",
    ),
    "few_jobs": (
        "too few jobs whose waits count have run",
        "Waits can be judged from 20 jobs on. Review a longer period.",
    ),
    "short": (
        "it covers less than a week",
        "So short a time may have been unusually busy or quiet. Four weeks allow a forecast.",
    ),
}
CLOSE_CALL_CHANCE = 0.375  # from here on it is printed as 40%
FEWEST_SURE_WEEKS = 7
_SURE: dict[Level, str] = {"high": "Confident", "medium": "Fairly sure", "low": "Not sure"}


@dataclass(frozen=True)
class Case:
    """All that the words are drawn from. `weighed` and `options` go together."""

    study: Study
    decision: Decision
    weighed: Sequence[Weighed]
    options: Sequence[Option]
    outlooks: Mapping[str, Outlook]
    largest: Mapping[str, PoolOutcome]  # each pool with the most hardware that was tried

    @property
    def best(self) -> Option | None:
        return next((option for option in self.options if option.is_recommended), None)

    @property
    def unit(self) -> str:
        return UNIT[self.study.resource]

    @property
    def is_question(self) -> bool:
        return self.study.bench.promises.is_question

    def goal(self, targets: str) -> str:
        return "the wait in question" if self.is_question else targets

    def where(self, pool: str) -> str:
        return f" in the {pool} pool" if len(self.study.pools) > 1 else ""

    def a_year(self, amount: float | None, lead: str) -> str:
        currency = self.study.config.cost.currency
        return f"{lead} {money(abs(amount), currency)} a year" if amount else ""


def cannot_advise(lack: Lack) -> str:
    return f"This history cannot support advice: {LACKS[lack][0]}."


def recommendation(case: Case) -> str:
    decision, best = case.decision, case.best
    if decision.lack:
        return cannot_advise(decision.lack)
    if case.is_question and decision.verdict != "no_advice":
        return _answer(case)
    if best is None or decision.recommended is None:
        pool = next(name for name, own in decision.pools.items() if own == decision.verdict)
        return _HEADLINES[decision.bars[pool]].format(where=case.where(pool))
    what = action(case.study, decision.recommended.choice)
    if decision.verdict == "buy":
        return f"{sentence(what)}{case.a_year(best.annual_cost_change, ', for about')}."
    if decision.verdict == "policy":
        return f"Buy nothing: {what}."
    if decision.verdict == "retire":
        saving = case.a_year(best.annual_cost_change, ", and save about")
        return f"Buy nothing. You could {what}{saving}."
    if decision.withheld:
        return "Buy nothing, and retire nothing yet."
    if decision.bars:
        return "Buy nothing yet: the promises have been kept, though next quarter may be close."
    return "Buy nothing: today's hardware and policy meet the wait targets."


def _answer(case: Case) -> str:
    """Nobody has promised anything, so there is nothing to order."""
    decision, best = case.decision, case.decision.recommended
    goal = f"{QUESTION.percentile:g}% within {units.counted(QUESTION.seconds / units.HOUR, 'hour')}"
    if best is None:
        need = {
            "one_user": "a change in one user's jobs",
            "unreachable": "something other than the hardware and policies that were tried",
        }[decision.verdict]
    elif decision.verdict in ("buy", "retire"):
        amounts = (*best.choice.add, *best.choice.spot)
        need = hardware(case.study, amounts, "more " if decision.verdict == "buy" else "fewer ")
        need += ", and a change of policy" * bool(best.choice.levers)
    else:
        need = "no more hardware" + ", but a change of policy" * (decision.verdict == "policy")
    return f"To start {goal} would take {need}."


_NO_ADVICE = "This history cannot support advice"
_HEADLINES: dict[Bar, str] = {
    "one_user": "Do not buy on this evidence: one user's jobs alone make the missed target{where}.",
    "unreachable": "No amount of hardware meets the wait target{where}, nor does any policy tried.",
    "ruled_out": "No option that the site allows meets the wait target{where}.",
    "error": _NO_ADVICE + ": the replay does not match the waits{where}.",
    "evidence": "No advice yet.",
    "unserved": "Many jobs{where} queued too long and never started: find out why before sizing.",
    "outgrown": _NO_ADVICE + ": it has nothing like the work to come{where}.",
    "unexplained": _NO_ADVICE + ": most long waits{where} have no known cause.",
}


def confidence(case: Case) -> Confidence:
    decision, study, best = case.decision, case.study, case.best
    if decision.verdict == "no_advice":
        return Confidence("none", "No option is recommended.")
    nothing = case.options[0]
    deciding = [p for name, p in study.pools.items() if decision.pools[name] == decision.verdict]
    errors = [pool.trust.error for pool in deciding if pool.trust.error]
    doubts = _doubts(case, deciding)
    chance = (best or nothing).sla_miss_probability or 0
    is_doubtful = any(doubts) or any(p.trust.error and not p.trust.is_trusted for p in deciding)
    level: Level = "medium"
    if is_doubtful or (best and chance > 0.5):
        level = "low"
    elif best and chance <= 0.2 and all(error.is_out_of_sample for error in errors):
        level = "high"
    goal = "that wait" if case.is_question else "a target"
    risk = f"The chance of missing {goal} next quarter is {_chance(chance)}"
    if best and best is not nothing:
        risk += f", against {_chance(nothing.sla_miss_probability or 0)} with no change"
    measured = max((error.measured_factor for error in errors), default=1)
    check = (
        f"Our replay of past waits was off by up to {times(measured)}." if measured >= 1.05 else ""
    )
    is_close = level == "medium" and best and chance >= CLOSE_CALL_CHANCE
    lead = "It is a close call" if is_close else _SURE[level]
    return Confidence(level, " ".join(filter(None, [f"{lead}. {risk}.", check, *doubts])))


def _doubts(case: Case, pools: Sequence[PoolFacts]) -> list[str]:
    weeks = math.floor(case.study.covered_seconds / units.WEEK)
    doubts = {
        f"It rests on only {units.counted(max(weeks, 1), 'week')} of history.": weeks
        < FEWEST_SURE_WEEKS,
        "The cluster's size is unknown.": not all(pool.supports("buy") for pool in pools),
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _chance(probability: float) -> str:
    text = units.chance(probability)
    return f"about {text}" if text[0].isdigit() else text
