"""What a load test says: the highest load that keeps the targets, its cost, and the bottleneck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slurmcap.config import Target
from slurmcap.errors import SlurmcapError
from slurmcap.serving import regions
from slurmcap.serving.benchmarks import deployments, gather, stated_replicas
from slurmcap.serving.fleet import is_within
from slurmcap.serving.regions import Cause, Region, by_load, is_burst
from slurmcap.serving.scrapes import Server, examine
from slurmcap.sources.serving.vllm import Run
from slurmcap.units import HOUR

FEWEST_LOADS = 3
_MOST_FAILURES = 0.01
_MOST_LENGTH_SPREAD = 1.5


@dataclass(frozen=True)
class Question:
    ttft: Target | None = None
    tpot: Target | None = None
    peak_rate: float | None = None
    price: float | None = None
    replicas: int | None = None  # those that were benchmarked
    batch_cap: int | None = None
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Point:
    """One run. `ttft_seconds` and `tpot_seconds` are at the targets' percentiles, else p99."""

    offered_rate: float | None
    max_concurrency: int | None
    achieved_rate: float
    output_tokens_per_second: float | None
    completed: int
    failed: int
    p50_ttft_seconds: float | None
    ttft_seconds: float | None
    tpot_seconds: float | None
    p50_itl_seconds: float | None
    keeps_up: bool | None
    region: Region | None
    is_met: bool | None


@dataclass(frozen=True)
class Capacity:
    """At the highest load that keeps the targets. Rates are of the whole deployment."""

    max_rate: float
    achieved_rate: float
    max_concurrency: int | None
    is_heaviest_tried: bool
    replicas_for_peak: int | None
    replicas_for_peak_at_achieved_rate: int | None
    cost_per_million_requests: float | None
    cost_per_million_output_tokens: float | None
    cost_per_million_tokens: float | None


@dataclass(frozen=True)
class Diagnosis:
    """The heaviest load against the last one before saturation."""

    cause: Cause
    ttft_ratio: float | None
    itl_ratio: float | None
    throughput_ratio: float


@dataclass(frozen=True)
class Deployment:
    replicas: int
    is_replicas_assumed: bool
    steady_loads: int
    has_too_few_points: bool
    capacity: Capacity | None
    diagnosis: Diagnosis | None
    points: list[Point]


@dataclass(frozen=True)
class Sweep:
    question: Question
    deployments: dict[str, Deployment]
    server: Server | None
    warnings: list[str]


def sweep(paths: Sequence[Path], question: Question) -> Sweep:
    found = gather(paths)
    groups, labels = deployments(found.runs, question.by)
    server = examine(found.scrapes, question.batch_cap) if found.scrapes else None
    # Scrapes do not say which deployment they are of.
    preemptions = server.preemptions if server and len(groups) == 1 else None
    is_preempting = None if preemptions is None else preemptions > 0
    return Sweep(
        question,
        {name: _deployment(runs, question, is_preempting) for name, runs in groups.items()},
        server,
        found.warnings + _warnings(groups, labels, server),
    )


def _deployment(runs: Sequence[Run], question: Question, is_preempting: bool | None) -> Deployment:
    points = [_point(*pair, question) for pair in zip(runs, regions.regions(runs), strict=True)]
    steady = [(run, point) for run, point in zip(runs, points, strict=True) if not is_burst(run)]
    loads = len({by_load(run) for run, _ in steady if run.completed})
    replicas = question.replicas or stated_replicas(runs[0])
    return Deployment(
        replicas=replicas or 1,
        is_replicas_assumed=replicas is None,
        steady_loads=loads,
        has_too_few_points=loads < FEWEST_LOADS,
        capacity=_capacity(steady, replace(question, replicas=replicas)),
        diagnosis=_diagnose(steady, is_preempting) if loads >= FEWEST_LOADS else None,
        points=points,
    )


def _point(run: Run, region: Region | None, question: Question) -> Point:
    ttft, tpot = _latency(run, "ttft", question.ttft), _latency(run, "tpot", question.tpot)
    goals = [(goal, got) for goal, got in ((question.ttft, ttft), (question.tpot, tpot)) if goal]
    # A failed request has no latency, so the percentiles say nothing about it.
    is_keeping_up = (
        regions.failure_share(run) <= _MOST_FAILURES and regions.keeps_up(run) is not False
    )
    is_fast = all(got is not None and is_within(got, goal.seconds) for goal, got in goals)
    tokens = run.output_tokens
    return Point(
        offered_rate=run.offered_rate,
        max_concurrency=run.max_concurrency,
        achieved_rate=regions.throughput(run),
        output_tokens_per_second=None if tokens is None else tokens / run.duration_seconds,
        completed=run.completed,
        failed=run.failed,
        p50_ttft_seconds=run.latency("ttft", 50),
        ttft_seconds=ttft,
        tpot_seconds=tpot,
        p50_itl_seconds=run.latency("itl", 50),
        keeps_up=regions.keeps_up(run),
        region=region,
        is_met=is_keeping_up and is_fast if goals else None,
    )


def _latency(run: Run, metric: str, target: Target | None) -> float | None:
    seconds = run.latency(metric, target.percentile if target else 99)
    if seconds is None and target and run.completed:
        saved = ", ".join(f"p{each:g}" for each in sorted(getattr(run, metric)))
        raise SlurmcapError(
            f"A result has no p{target.percentile:g} {metric.upper()}; it has {saved or 'none'}.\n"
            f"Change --{metric}, or benchmark again with `--metric-percentiles "
            f"{target.percentile:g}` or `--save-detailed`."
        )
    return seconds


def _capacity(steady: Sequence[tuple[Run, Point]], question: Question) -> Capacity | None:
    """A load counts only if every lighter one, and every repeat of it, held too."""
    missed = next((run for run, point in steady if not point.is_met), None)
    held = [run for run, _ in steady if missed is None or by_load(run) < by_load(missed)]
    if not held:
        return None
    repeats = [run for run in held if by_load(run) == by_load(max(held, key=_rate))]
    run, replicas = min(repeats, key=regions.throughput), question.replicas or 1

    def for_peak(rate: float) -> int | None:
        peak = question.peak_rate
        return None if peak is None else math.ceil(peak / rate * replicas - 1e-9)

    def per_million(count: float | None) -> float | None:
        if question.price is None or not count:
            return None
        return question.price * replicas / (_rate(run) * HOUR * count / run.completed) * 1e6

    return Capacity(
        max_rate=_rate(run),
        achieved_rate=regions.throughput(run),
        max_concurrency=run.max_concurrency,
        is_heaviest_tried=missed is None,
        replicas_for_peak=for_peak(_rate(run)),
        replicas_for_peak_at_achieved_rate=for_peak(regions.throughput(run)),
        cost_per_million_requests=per_million(run.completed),
        cost_per_million_output_tokens=per_million(run.output_tokens),
        cost_per_million_tokens=per_million(
            run.input_tokens and run.output_tokens and run.input_tokens + run.output_tokens
        ),
    )


def _rate(run: Run) -> float:
    """A client with a cap on concurrency holds requests back, and does not time that wait."""
    if run.offered_rate is None or run.max_concurrency:
        return min(regions.throughput(run), run.offered_rate or math.inf)
    return run.offered_rate


def _diagnose(steady: Sequence[tuple[Run, Point]], is_preempting: bool | None) -> Diagnosis | None:
    served = [(run, point) for run, point in steady if run.completed]
    run, point = served[-1]
    if point.region not in ("saturated", "collapse"):
        return None
    unsaturated = [each for each, own in served if own.region in ("under-loaded", "knee")]
    before = unsaturated[-1] if unsaturated else served[0][0]
    return Diagnosis(
        cause=regions.cause(run, before, point.region, is_preempting),
        ttft_ratio=regions.ttft_ratio(run, before),
        itl_ratio=regions.token_gap_ratio(run, before),
        throughput_ratio=regions.throughput(run) / regions.throughput(before),
    )


def _warnings(groups: dict[str, list[Run]], labels: list[str], server: Server | None) -> list[str]:
    warnings = []
    if labels:
        warnings.append(
            f"The results differ in {', '.join(labels)}, which was taken to label each run. "
            "If it tells deployments apart, pass it to --by."
        )
    for name, runs in groups.items():
        for field in ("input_tokens", "output_tokens"):
            served = [run for run in runs if run.completed and getattr(run, field)]
            lengths = [getattr(run, field) / run.completed for run in served]
            if lengths and max(lengths) > _MOST_LENGTH_SPREAD * min(lengths):
                warnings.append(
                    f"The runs of {name} have {min(lengths):,.0f} to {max(lengths):,.0f} "
                    f"{field.replace('_', ' ')} a request, so they differ in more than load."
                )
    if server and server.batch_cap and (server.peak_running or 0) > server.batch_cap:
        warnings.append("The scrapes show a larger batch than --batch-cap allows. Check it.")
    return warnings
