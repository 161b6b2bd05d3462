"""Says what the advice does not cover, and why."""

from slurmcap.analysis.evidence import Gap
from slurmcap.phrases import listed, sentence
from slurmcap.planning.hardware import pool_name
from slurmcap.planning.left_out import LeftOut, Reason, unexplained_share
from slurmcap.planning.options.retire_nodes import idle_pools
from slurmcap.planning.planner import HARMLESS, Advice, Lack
from slurmcap.planning.promises import Promise
from slurmcap.planning.situation import Situation
from slurmcap.review import gaps
from slurmcap.review.advice import words
from slurmcap.units import long_date, percent, times

NO_ADVICE = "This history cannot support advice"
# For each: what is lacking, and the way out.
LACKS: dict[Lack, tuple[str, str]] = {
    "blocked": (
        "the data failed a check",
        "Mend what the checks of data quality report, and run this again.",
    ),
    "failed_check": (
        "the simulation of its jobs failed its check against the record",
        "The simulated queue grew without end, and the real one did not. Load the cluster's nodes "
        "and settings, which `slurmcap collect` exports, or state its capacity.",
    ),
    "no_starts": (
        "it does not say when jobs started",
        "Without real waits, no simulation can be checked. Export the jobs with sacct's Start.",
    ),
    "no_sizes": (
        "it lacks the jobs' sizes. Export them from sacct, with AllocTRES",
        "A simulation needs to know what each job held.",
    ),
    "no_run_times": (
        "none of its jobs took any time. Export them from sacct, with Start and End",
        "A simulation needs to know how long each job ran.",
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
_HEADLINES: dict[Reason, str] = {
    "evidence": "No advice yet.",
    "replay_error": f"{NO_ADVICE}: the simulation does not match the real waits.",
    "outgrown": f"{NO_ADVICE}: it has nothing like the work to come.",
    "never_started": "Many jobs queued too long and never started: find out why before buying.",
    "unexplained": f"{NO_ADVICE}: most long waits have no known cause.",
    "past": "Do not buy on this evidence: the work that broke the promise is not expected again.",
    "one_user": "Do not buy on this evidence: one user's jobs alone make the missed target.",
}


def headline(advice: Advice) -> str:
    found = {own.reason for own in advice.left_out.values()}
    return next(text for reason, text in _HEADLINES.items() if reason in found)


def deciding_gaps(advice: Advice) -> list[Gap]:
    """Those that kept the plan from a conclusion."""
    found = [
        gap for own in advice.left_out.values() if own.reason not in HARMLESS for gap in own.gaps
    ]
    return list(dict.fromkeys(found)) or gaps_against_retiring(advice)


def gaps_against_retiring(advice: Advice) -> list[Gap]:
    site = advice.goal.situation
    if advice.verdict != "nothing" or not site.allows("retire_nodes"):
        return []
    pools = ((site.model.pools[name].resource, pool_name(name)) for name in idle_pools(site))
    return [
        gap for resource, name in pools for gap in site.missing[resource].overturns("retire", name)
    ]


def in_words(advice: Advice) -> list[tuple[Reason, str]]:
    site = advice.goal.situation
    # A tier's jobs on one kind of node are among the tier's jobs.
    own = {
        p: why
        for p, why in advice.left_out.items()
        if not p.pool or advice.left_out.get(p._replace(pool="")) != why
    }
    lines: list[tuple[Reason, str]] = []
    for promise, why in own.items():
        is_beside_advice = advice.recommended and why.reason not in (*HARMLESS, "evidence")
        lead = f"The advice and its odds leave out {words.jobs(site, promise)}. "
        if why.reason != "condo":
            lines.append(
                (why.reason, lead * bool(is_beside_advice) + _sentence(site, promise, why))
            )
    if condos := sorted({promise.condo for promise, why in own.items() if why.reason == "condo"}):
        names = listed(condos)
        owners = "Its owner decides" if len(condos) == 1 else "Their owners decide"
        text = f"The advice and its odds leave out the hardware that research groups own ({names})."
        lines.append(("condo", f"{text} {owners} whether to add to it."))
    return list(dict.fromkeys(lines))


def beyond_hardware(site: Situation, promise: Promise) -> str:
    if not site.allows("add_nodes"):
        return "The config rules out adding nodes, and no setting is enough."
    if site.config.hardware:
        return "No hardware that is listed for sale mends that."
    cause = "Those jobs wait on limits, outages or particular nodes"
    if unexplained_share(site, promise) > 0.5:
        cause = "Those jobs had room, and the records do not show what held them back"
    elif any(site.arrival(node) for node in site.like_todays):
        cause += ", or the need passes before an order could come"
    return (
        f"Twice the hardware that the busiest moment asks for would not do. {cause}: look there, "
        "or loosen the target."
    )


def _sentence(site: Situation, promise: Promise, why: LeftOut) -> str:
    jobs, error = words.jobs(site, promise), site.replay_error.get(promise)
    if why.reason == "evidence":
        return f"There is no advice for {jobs}. {gaps.explained(why.gaps)[0]}"
    texts: dict[Reason, str] = {
        "past": f"The promise to {jobs} was missed through {_past_work(site, promise)}. If such "
        "work will come again, list it under [[plan.projects]].",
        "one_user": f"Without the jobs of user {why.user}, the target for {jobs} is met. Talk to "
        "that user, or limit their share, before spending money on it.",
        "replay_error": f"The simulation missed the real waits of {jobs} by "
        f"{times(error) if error else 'far'}, too much to size a purchase. Slurm's limits and node "
        "events would help: `slurmcap collect`.",
        "never_started": f"The {jobs} that started did so in time, but others queued past the "
        "target and never started. No lasting shortage explains that: `slurmcap why` shows what "
        "holds a job.",
        "outgrown": f"The work expected of {jobs} is over ten times today's, so today's jobs "
        "cannot stand in for it.",
        "unexplained": f"{percent(unexplained_share(site, promise))} of the long waits of {jobs} "
        "had no cause that the records show, so more hardware might not shorten them.",
        "close": f"The promise to {jobs} was kept, but is at risk. The records do not show "
        "that any hardware or setting would make it safer.",
    }
    return sentence(texts[why.reason])


def _past_work(site: Situation, promise: Promise) -> str:
    for pool in sorted(set(site.jobs_of(promise)["pool"]) & site.forecasts.keys()):
        if (days := site.forecasts[pool].unusual) and days.is_surge:
            return f"one surge, from {long_date(days.first_day)} to {long_date(days.last_day)}"
    return "more work than is expected from now on"
