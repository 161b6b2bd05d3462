"""The cheapest option that meets the targets, unless the evidence cannot carry it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from slurmcap.analysis.evidence import Conclusion
from slurmcap.analysis.prices import prices_of
from slurmcap.model import WORK
from slurmcap.planning.options.candidates import Candidates, is_enforceable
from slurmcap.planning.options.replays import Work, replayed, together
from slurmcap.planning.options.study import Study
from slurmcap.planning.options.trials import Choice, Trial
from slurmcap.planning.options.weighing import Weighed, weigh
from slurmcap.planning.results import Verdict
from slurmcap.units import WEEK

# Why a whole history supports no advice, and why nothing is to be bought for a pool that misses.
Lack = Literal[
    "blocked", "failed_check", "no_starts", "no_sizes", "no_run_times", "few_jobs", "short"
]
Bar = Literal[
    "error",
    "outgrown",
    "not_yet",
    "evidence",
    "unserved",
    "one_user",
    "unexplained",
    "unreachable",
    "ruled_out",
]
_VERDICTS: dict[Bar, Verdict] = {
    "not_yet": "nothing",
    "one_user": "one_user",
    "unreachable": "unreachable",
    "ruled_out": "unreachable",
}
# Of the pools' verdicts, the first of these is the cluster's.
_PRECEDENCE: tuple[Verdict, ...] = (
    "buy",
    "policy",
    "no_advice",
    "one_user",
    "unreachable",
    "retire",
    "nothing",
)

# Less has no weekend in it, or no working week. A first or last day may be only partly covered.
SHORTEST_SECONDS = 0.9 * WEEK
# A promise that has been kept so far is worth money only once a miss is this likely.
LEAST_FORECAST_MISS = 2 / 3
# Leaving out any one of a few users frees a full cluster. That says nothing about the user, unless
# theirs is this much of the work, and this many times the next user's.
DOMINANT_SHARE, DOMINANT_FACTOR = 0.25, 2


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    pools: dict[str, Verdict]
    recommended: Weighed | None = None
    lack: Lack | None = None
    bars: dict[str, Bar] = field(default_factory=dict)  # of the pools that stay short
    users: dict[str, str] = field(default_factory=dict)  # by pool: who decides its verdict
    relieved: tuple[str, ...] = ()  # pools that miss, and that another pool's new nodes mend
    withheld: dict[str, Conclusion] = field(default_factory=dict)  # for want of evidence


def find_lack(study: Study) -> Lack | None:
    if not study.bench.recorded.has_sizes:
        return "no_sizes"
    if not study.pools:
        return "few_jobs"
    if study.bench.recorded.jobs["run_seconds"].max() == 0:
        return "no_run_times"
    if not any(pool.observed.promises for pool in study.pools.values()):
        is_replayed = any(pool.replayed.promises for pool in study.pools.values())
        return "no_starts" if is_replayed else "few_jobs"
    return "short" if study.covered_seconds < SHORTEST_SECONDS else None


def withheld(study: Study, lack: Lack) -> Decision:
    return Decision("no_advice", dict.fromkeys(study.pools, "no_advice"), lack=lack)


def decide(study: Study, candidates: Candidates, options: Sequence[Weighed]) -> Work[Decision]:
    nothing = options[0]
    short = [
        name
        for name, pool in study.pools.items()
        if name in nothing.missing or pool.is_outgrown or not pool.supports("advice")
    ]
    if not short:
        retiring = next((o for o in options if o.choice == candidates.retiring), None)
        best = retiring if retiring and not retiring.missing else nothing
        return replace(_concluded(study, best, [], {}, {}), withheld=candidates.not_retired)

    found = yield from together(_deciding_user(study, name) for name in short)
    users = {name: user for name, user in zip(short, found, strict=True) if user}
    bars = {n: bar for n in short if (bar := _bar(study, n, options, has_user=n in users))}
    allowed = (_without(o.choice, bars) for o in options if _may_recommend(study, o.choice))
    weighed = yield from together(weigh(study, choice) for choice in dict.fromkeys(allowed))

    def mended(option: Weighed) -> list[str]:
        is_harmless = set(option.missing) <= set(nothing.missing) and option.added >= 0
        doubted = {name for name, bar in bars.items() if bar in ("error", "outgrown")}
        doubted |= {name for name, pool in study.pools.items() if not pool.supports("advice")}
        return [n for n in short if is_harmless and n not in {*option.missing, *doubted}]

    best = min(weighed, key=lambda option: (-len(mended(option)), option.order))
    last_bar: Bar = "unreachable" if study.allows("add_nodes") else "ruled_out"
    left = {name: bars.get(name, last_bar) for name in short if name not in mended(best)}
    lacking = {name: own for name, bar in left.items() if (own := _lacking(study, name, bar))}
    left |= dict.fromkeys(lacking, "evidence")
    decision = _concluded(study, best if mended(best) else nothing, mended(best), left, users)
    return replace(decision, withheld=lacking)


def supported(study: Study, candidates: Candidates) -> Candidates:
    """Without the changes of hardware that missing evidence could overturn."""

    def kept(choice: Choice) -> Choice:
        changes = (*choice.add, *choice.spot)
        pools = study.pools
        return _without(
            choice, [n for n, by in changes if not pools[n].supports("buy" if by > 0 else "retire")]
        )

    retired = dict(candidates.retiring.add) if candidates.retiring else {}
    retiring, margin = (c and kept(c) for c in (candidates.retiring, candidates.with_margin))
    return replace(
        candidates,
        choices=list(dict.fromkeys(map(kept, candidates.choices))),
        with_margin=margin if margin and margin.add else None,
        retiring=retiring if retiring and retiring.add else None,
        not_retired={n: "retire" for n in retired if not study.pools[n].supports("retire")},
    )


def _lacking(study: Study, name: str, bar: Bar) -> Conclusion | None:
    """What cannot be concluded of a pool that stays short."""
    pool = study.pools[name]
    at_stake: dict[Conclusion, bool] = {
        "advice": True,
        "buy": bar not in ("not_yet", "one_user", "unserved"),
        "unreachable": bar in ("unreachable", "unexplained", "error"),
    }
    return next((own for own, is_so in at_stake.items() if is_so and not pool.supports(own)), None)


def _concluded(
    study: Study, best: Weighed, mended: list[str], bars: dict[str, Bar], users: dict[str, str]
) -> Decision:
    changes = dict(best.choice.add) | dict(best.choice.spot)

    def own(name: str) -> Verdict:
        if name in bars:
            return _VERDICTS.get(bars[name], "no_advice")
        if name in changes:
            return "buy" if changes[name] > 0 else "retire"
        return "policy" if name in mended and best.choice.levers else "nothing"

    pools = {name: own(name) for name in study.pools}
    verdict = min(pools.values(), key=_PRECEDENCE.index)
    is_advice = verdict in ("buy", "policy", "retire", "nothing")
    relieved = tuple(name for name in mended if pools[name] == "nothing")
    return Decision(verdict, pools, best if is_advice else None, None, bars, users, relieved)


def _bar(study: Study, name: str, options: Sequence[Weighed], *, has_user: bool) -> Bar | None:
    pool, nothing = study.pools[name], options[0]
    is_kept = pool.observed.strain <= 1 and pool.growth > 1
    is_reachable = any(name not in o.missing and _may_recommend(study, o.choice) for o in options)
    applies: dict[Bar, bool] = {
        "outgrown": pool.is_outgrown,
        "unserved": pool.has_unreplayed_miss,
        "error": not pool.trust.is_trusted,
        "not_yet": is_kept and nothing.chances[name] < LEAST_FORECAST_MISS,
        "one_user": has_user,
        "evidence": not pool.supports("buy"),
        "unexplained": is_reachable and nothing.outcome.pools[name].unexplained_share > 0.5,
    }
    return next((bar for bar, is_true in applies.items() if is_true), None)


def _may_recommend(study: Study, choice: Choice) -> bool:
    prices = (prices_of(study.config.cost, name).spot_hour for name, _ in choice.spot)
    return is_enforceable(choice) and None not in prices


def _without(choice: Choice, barred: Collection[str]) -> Choice:
    return replace(
        choice,
        add=tuple(each for each in choice.add if each[0] not in barred),
        spot=tuple(each for each in choice.spot if each[0] not in barred),
    )


def _deciding_user(study: Study, name: str) -> Work[str | None]:
    """One whose own waits make the miss, or whose outsized work makes the others wait."""
    pool = study.pools[name]
    today = (yield from replayed(Trial(study.policy(), study.expected))).pools[name]
    if user := today.deciding_user or (pool.observed.deciding_user if pool.growth <= 1 else None):
        return user
    work = (
        study.bench.usual.jobs.filter("is_arrival", ~pl.col("is_filler"), pool=name)
        .group_by("user_name")
        .agg(work=WORK.sum().round())
        .sort("work", "user_name", descending=True)
    )
    if work.height < 2:
        return None
    (user, most), (_, second) = work.head(2).rows()
    if user is None or most < max(
        DOMINANT_SHARE * float(work["work"].sum()), DOMINANT_FACTOR * second
    ):
        return None
    trial = Trial(study.policy(), replace(study.expected, without_user=user))
    rest = (yield from replayed(trial)).pools[name]
    return user if rest.promises and pool.meets(rest) else None
