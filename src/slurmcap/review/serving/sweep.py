from slurmcap.phrases import listed
from slurmcap.review.section import Finding
from slurmcap.review.serving.size import promised
from slurmcap.review.table import LATENCY, NUMBER, WORD, Column, Table, Unit, verdict
from slurmcap.serving.regions import Cause
from slurmcap.serving.scrapes import FULL_CACHE, Limit, Server
from slurmcap.serving.sweep import FEWEST_LOADS, Capacity, Deployment, Point, Question, Sweep
from slurmcap.units import counted, dollars, latency, number, per_second, percent, times

_CAUSES: dict[Cause, str] = {
    "queueing": "That is queueing: add replicas or shed load.",
    "kv_cache": "That is KV-cache pressure: give the cache more memory, or cap the batch lower.",
    "unclear": "That fits neither plain queueing nor KV-cache pressure.",
}
_LIMITS: dict[Limit, str] = {
    "configuration": "The server is limited by its configuration: requests wait at the batch cap",
    "memory": "The server is limited by memory: requests wait while the batch is below its cap",
    "none": "No request was waiting in any scrape",
    "unknown": "The scrapes do not show what limits the server",
}


def find(sweep: Sweep) -> Finding:
    deployments, goals = sweep.deployments, _goals(sweep.question)
    if not deployments:
        assert sweep.server
        return Finding(_LIMITS[sweep.server.limited_by])
    if not goals:
        runs = sum(len(each.points) for each in deployments.values())
        return Finding(
            f"{counted(runs, 'run')} of {counted(len(deployments), 'deployment')}, with no target",
            ["For the highest load, replicas and cost, give --ttft or --tpot, as in p99=200ms."],
        )
    rates = {name: d.capacity.max_rate for name, d in deployments.items() if d.capacity}
    if not rates:
        return Finding(f"No steady load in the sweep meets {goals}", is_concern=True)
    best = [name for name, rate in rates.items() if rate == max(rates.values())]
    where = (
        f" in all {len(best)} deployments"
        if len(best) == len(deployments)
        else (f", in {listed(best)}")
    )
    return Finding(
        f"The highest load tried that meets {goals} is {per_second(max(rates.values()))}"
        + where * (len(deployments) > 1)
    )


def _goals(question: Question) -> str:
    goals = ((question.ttft, "TTFT"), (question.tpot, "time per token"))
    return " and ".join(promised(goal, what) for goal, what in goals if goal)


def of_deployment(name: str, deployment: Deployment, question: Question) -> Finding:
    capacity, fleet = deployment.capacity, counted(deployment.replicas, "replica")
    details = []
    if capacity:
        name += f" holds {per_second(capacity.max_rate)} on {fleet}"
        details += _capacity(capacity, question)
        if deployment.is_replicas_assumed:
            details.append("The results do not count the replicas. If more than 1, set --replicas.")
    elif _goals(question):
        name += " meets the target at no steady load that was tried"
    if lost := sum(not point.completed for point in deployment.points):
        details.append(f"In {counted(lost, 'run')} every request failed, so there is no latency.")
    return Finding(name, [*details, _bottleneck(deployment)])


def _capacity(capacity: Capacity, question: Question) -> list[str]:
    details = []
    if capacity.max_concurrency:
        details.append(f"That was with {counted(capacity.max_concurrency, 'request')} at a time.")
    if capacity.achieved_rate < 0.95 * capacity.max_rate:
        details.append(
            f"That run achieved {number(capacity.achieved_rate)} a second, since it was short and "
            "its time includes finishing the last requests. Confirm it with a longer run."
        )
    if capacity.is_heaviest_tried:
        details.append("No heavier steady load was tried, so the limit may be higher.")
    if question.peak_rate and capacity.replicas_for_peak:
        cautious = capacity.replicas_for_peak_at_achieved_rate
        details.append(
            f"A peak of {per_second(question.peak_rate)} takes "
            f"{counted(capacity.replicas_for_peak, 'replica')}"
            + f", or {cautious:,} at the achieved rate" * (cautious != capacity.replicas_for_peak)
            + ", before spares."
        )
    costs = {
        "requests": capacity.cost_per_million_requests,
        "output tokens": capacity.cost_per_million_output_tokens,
        "tokens in and out": capacity.cost_per_million_tokens,
    }
    if known := [f"{dollars(c)} a million {what}" for what, c in costs.items() if c is not None]:
        details.append(f"At that load it costs {listed(known)}.")
    return details


def _bottleneck(deployment: Deployment) -> str:
    if deployment.has_too_few_points:
        return (
            "The sweep has too few points to be sure of the regions or name the bottleneck: "
            f"{counted(deployment.steady_loads, 'steady load')}, where it takes {FEWEST_LOADS}. "
            "Add rates up to the one at which TTFT climbs."
        )
    if not (found := deployment.diagnosis):
        return "No steady load that was served saturated it, so its bottleneck is not known."
    changes = {
        "TTFT": found.ttft_ratio,
        "inter-token latency": found.itl_ratio,
        "throughput": found.throughput_ratio,
    }
    evidence = listed([f"{what} is {times(by)}" for what, by in changes.items() if by])
    return f"At the heaviest load, {evidence} what it was before. {_CAUSES[found.cause]}"


def of_server(server: Server) -> Finding:
    details = [
        f"Requests were waiting in {server.scrapes_with_waiting:,} of "
        f"{counted(server.scrapes, 'reading')}, at most {number(server.peak_waiting)}. "
        f"The batch reached {number(server.peak_running)}, and the KV cache "
        f"{percent(server.peak_kv_cache_share)}."
    ]
    if server.preemptions is not None:
        details.append(f"The scrapes span {counted(server.preemptions, 'preemption')}.")
    if server.mean_queue_seconds is not None:
        details.append(f"The mean time in the queue was {latency(server.mean_queue_seconds)}.")
    if server.is_cap_inferred:
        details.append(f"The batch kept stopping at {number(server.batch_cap)}, taken as its cap.")
    if server.limited_by == "configuration":
        details.append("Raise vLLM's max_num_seqs while the cache has room, or add replicas.")
    if server.limited_by == "unknown" and not server.batch_cap:
        details.append("Give the server's max_num_seqs as --batch-cap.")
    has_room = (server.peak_kv_cache_share or 1) < FULL_CACHE and not server.preemptions
    if server.limited_by == "memory" and has_room:
        details.append("The cache was never seen full, so check max_num_batched_tokens too.")
    return Finding(_LIMITS[server.limited_by], details)


def load_of(point: Point) -> str:
    rate = f"{number(point.offered_rate)}/s" if point.offered_rate else None
    cap = f"{point.max_concurrency:,} at a time" if point.max_concurrency else None
    return ", ".join(filter(None, [rate, cap])) or "all at once"


def table(deployment: Deployment, question: Question, *, is_in_full: bool = True) -> Table:
    ttft, tpot = (f"p{t.percentile if t else 99:g}" for t in (question.ttft, question.tpot))
    columns = [
        Column("Region", "region", WORD),
        Column("Target", lambda point: verdict(point.is_met), WORD),
        Column(
            "Achieved", "achieved_rate", Unit("requests a second", lambda rate: f"{number(rate)}/s")
        ),
        Column(f"{ttft} TTFT", "ttft_seconds", LATENCY),
        Column(f"{tpot} TPOT", "tpot_seconds", LATENCY),
        Column("Failed", "failed"),
        Column("Median TTFT", "p50_ttft_seconds", LATENCY, is_in_full),
        Column("Median token gap", "p50_itl_seconds", LATENCY, is_in_full),
        Column("Output tokens a second", "output_tokens_per_second", NUMBER, is_in_full),
    ]
    table = Table("sweep", "Offered", columns)
    for point in deployment.points:
        table.add(load_of(point), point)
    return table
