"""Why the plan recommends what it does."""

import math

from slurmcap.phrases import jobs_of, listed, sentence
from slurmcap.planning.advice.decision import Bar
from slurmcap.planning.advice.describing import action, hardware
from slurmcap.planning.advice.wording import LACKS, Case
from slurmcap.planning.options.candidates import RETIRING_GROWTH, is_enforceable
from slurmcap.planning.options.study import Study
from slurmcap.units import counted, duration, number, percent, times


def reasons(case: Case) -> list[str]:
    """The most telling first."""
    decision, study = case.decision, case.study
    if decision.lack:
        lines = [LACKS[decision.lack][1], _as_it_is(case) if decision.lack != "blocked" else ""]
        return [line for line in (*lines, _forecast_lacking(study)) if line]
    lines = [_miss(case) or _kept(case)]
    lines += [_barred(case, pool, bar) for pool, bar in decision.bars.items()]
    if decision.verdict == "buy":
        lines += [_policy_falls_short(case), _with_users_help(case), _margin(case)]
    elif decision.verdict == "policy":
        lines += [_instead_of_buying(case), _who_loses(case)]
    elif decision.verdict in ("one_user", "unreachable"):
        lines += [_with_users_help(case)]
    elif decision.verdict == "retire":
        lines += [_after_retiring(case)]
    ahead = [own for own in case.outlooks.values() if own.runs_out not in (None, "now")]
    lines += [own.statement for own in ahead or case.outlooks.values() if own.runs_out != "now"]
    lines += [_forecast_lacking(study)]
    return [line for line in lines if line]


def _miss(case: Case) -> str:
    """The worst, in a pool that the verdict is about."""
    nothing = case.weighed[0]
    pools = [name for name in nothing.missing if case.decision.pools[name] == case.decision.verdict]
    pools = [
        n
        for n in pools
        if case.study.pools[n].supports("advice") and case.decision.bars.get(n) != "unserved"
    ]
    if not pools:
        return ""
    name = max(pools, key=lambda name: nothing.outcome.pools[name].strain)
    own, pool = nothing.outcome.pools[name], case.study.pools[name]
    if own.tightest is None or own.strain <= 1:
        return f"More work arrives{case.where(name)} than gets done, so the queue keeps growing."
    lead, verb = "with no change, ", "would wait"
    if not pool.trust.is_trusted and pool.observed.strain > 1:
        own, lead, verb = pool.observed, "", "waited"
    elif pool.growth != 1:
        way = "more" if pool.growth > 1 else "less"
        lead = f"with {percent(abs(pool.growth - 1))} {way} demand expected, "
    tier = own.tightest or ""
    seconds, target = own.promises[tier].achieved_seconds, own.promises[tier].target
    wait = f"over {duration(seconds)}" if math.isfinite(seconds) else "for ever"
    goal = f"{'the' if case.is_question else 'a target of'} {duration(target.seconds)}"
    goal += " in question" * case.is_question
    return sentence(
        f"{lead}{100 - target.percentile:g}% of {jobs_of(tier)}{case.where(name)} {verb} {wait}, "
        f"against {goal}."
    )


def _kept(case: Case) -> str:
    nothing = case.options[0]
    if (growth := nothing.growth_absorbed) is None or case.decision.verdict == "no_advice":
        return ""
    if nothing.utilization is None:
        return f"With the expected work, {case.goal('every target')} is met."
    room = f"room for {percent(growth)} more" if growth else "little to spare"
    return (
        f"The expected work fills {percent(nothing.utilization)} of the {case.unit}s, and "
        f"{case.goal('every target')} is met, with {room}."
    )


def _barred(case: Case, name: str, bar: Bar) -> str:
    pool, where, unit = case.study.pools[name], case.where(name), case.unit
    unexplained = case.weighed[0].outcome.pools[name].unexplained_share
    error = (
        f"The replay missed the real waits{where} by {times(pool.trust.factor)}, too much to size "
        "a purchase. Slurm's limits and node events would help: `slurmcap collect`."
    )
    texts: dict[Bar, str] = {
        "one_user": f"Without the jobs of {case.decision.users.get(name)}, "
        f"{case.goal('every target')}{where} is met. Talk to that user, or limit their share, "
        "before spending money.",
        "unreachable": _floor(case, name),
        "ruled_out": f"The settings rule out adding nodes, and no policy is enough{where}.",
        "error": error if pool.trust.error else f"Too few waits{where} can check the replay.",
        "evidence": "",  # the review says what is missing
        "unserved": f"The jobs that started{where} did so in time, but others queued past the "
        f"target and never started. The replay finds no shortage of {unit}s to explain that: "
        "`slurmcap why` shows what holds a job.",
        "outgrown": f"The work expected{where} is over ten times today's, so today's jobs cannot "
        "stand in for it.",
        "unexplained": f"{percent(unexplained)} of the long waits{where} had no cause that the "
        f"records show, so more {unit}s might not shorten them.",
        "not_yet": f"That miss{where} rests on the forecast: too uncertain to spend money on.",
    }
    return texts[bar]


def _floor(case: Case, name: str) -> str:
    own = case.largest[name]
    seconds = own.promises[own.tightest].achieved_seconds if own.tightest else math.inf
    left = (
        f"that wait stays at {duration(seconds)}" if 1 < own.strain < math.inf else "it is missed"
    )
    cause = (
        "Those jobs had room, and the records do not show what held them back"
        if own.unexplained_share > 0.5
        else "Those jobs wait on limits, outages or particular nodes"
    )
    return (
        f"Even with twice the {case.unit}s that the busiest moment asks for{case.where(name)}, "
        f"{left}. {cause}: look there, or loosen {case.goal('the target')}."
    )


def _policy_falls_short(case: Case) -> str:
    best, plain = case.decision.recommended, _hardware_alone(case)
    if best is None:
        return ""
    if plain is not None and (more := case.weighed[plain].added - best.added) > 0:
        return f"Without the change of policy it would take {counted(more, case.unit)} more."
    tried = sum(bool(own.choice.levers and not own.added) for own in case.weighed)
    found = (
        f"No change of policy is enough by itself ({number(tried)} tried)."
        if tried
        else "No change of policy applies here."
    )
    spares = sum(case.study.pools[name].spare_within(amount) for name, amount in best.choice.add)
    are = "is a spare" if spares == 1 else "are spares"
    return found + (f" Of the new {case.unit}s, {number(spares)} {are}." if spares else "")


def _hardware_alone(case: Case) -> int | None:
    """The place of the cheapest option that meets the targets under today's policy."""
    today = case.study.policy().levers
    places = (
        place
        for place, own in enumerate(case.weighed)
        if own.choice.add and own.added > 0 and not own.missing and own.choice.levers == today
    )
    return next(places, None)


def _margin(case: Case) -> str:
    for weighed, option in zip(case.weighed, case.options, strict=True):
        is_other = not option.is_recommended and not case.decision.bars
        if option.name.endswith("_with_margin") and is_other:
            return (
                f"Adding {hardware(case.study, weighed.choice.add)} instead would also cover a "
                f"busy quarter and the year's growth{case.a_year(weighed.cost_change, ', for')}."
            )
    return ""


def _instead_of_buying(case: Case) -> str:
    free = f"The change meets {case.goal('the targets')} at no cost."
    if (place := _hardware_alone(case)) is None:
        return free
    plain = case.weighed[place]
    return (
        f"{free} Hardware alone would take {hardware(case.study, plain.choice.add)}"
        f"{case.a_year(plain.cost_change, ', at')}."
    )


def _who_loses(case: Case) -> str:
    return case.best.who_waits_longer[0] if case.best and case.best.who_waits_longer else ""


def _after_retiring(case: Case) -> str:
    if case.best is None:
        return ""
    shrunk = [name for name, verdict in case.decision.pools.items() if verdict == "retire"]
    where = f" in {listed(shrunk)}" if len(shrunk) < len(case.study.pools) else ""
    share = case.best.utilization
    full = "" if share is None else f" be {percent(share)} full, and would"
    return (
        f"What is left would{full} meet {case.goal('the targets')}"
        f"{where} with at least {percent(RETIRING_GROWTH - 1)} more work, with spares for failures."
    )


def _as_it_is(case: Case) -> str:
    if case.study.missing_evidence.overturns("advice"):
        return ""
    if not case.weighed[0].missing:
        return f"In a replay of this history {case.goal('every target')} is met."
    meeting = (action(case.study, own.choice) for own in case.weighed if not own.missing)
    way = next(meeting, None)
    return f"In a replay of this history {case.goal('a target')} is missed." + (
        f" One way to meet it: {way}." if way else ""
    )


def _forecast_lacking(study: Study) -> str:
    lacking = (pool.forecast for pool in study.pools.values() if not pool.forecast.is_available)
    return next((forecast.statement for forecast in lacking), "")


def _with_users_help(case: Case) -> str:
    """An option that would cost less, if only users did their part."""
    most = case.decision.recommended.added if case.decision.recommended else 1
    free = (own.choice for own in case.weighed if own.added < most and not own.missing)
    choice = next((each for each in free if not is_enforceable(each)), None)
    return (
        f"With the users' help, a cheaper way is to {action(case.study, choice)}." if choice else ""
    )
