"""One self-contained page for each serving command."""

import base64
import hashlib

from markupsafe import Markup

from slurmcap.assets import asset_dir
from slurmcap.plain_data import to_plain
from slurmcap.queueing.tails import Floats
from slurmcap.review import palette
from slurmcap.review.serving import autoscale, charts, size, stragglers, sweep
from slurmcap.review.templates import environment
from slurmcap.serving import simulation
from slurmcap.serving.autoscale import MOST_MOMENTS, Comparison
from slurmcap.serving.size import Sizing
from slurmcap.serving.stragglers import Stragglers
from slurmcap.serving.stream import BURST_SHARES, MOST_REQUESTS, Stream
from slurmcap.serving.sweep import Sweep


def size_page(result: Sizing) -> str:
    return _render("size", result=result, words=size)


def sweep_page(result: Sweep) -> str:
    return _render("sweep", result=result, words=sweep)


def stragglers_page(result: Stragglers) -> str:
    return _render("stragglers", result=result, words=stragglers)


def autoscale_page(result: Comparison, stream: Stream, is_fleet_given: bool) -> str:
    folder = asset_dir("reports") / "serving"
    names = ("simulation.js", "plot.js", "autoscale.js")
    script = "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
    inputs = {
        "rate": result.traffic.rate,
        "service_seconds": result.traffic.service_seconds,
        "burst": result.burst,
        "scaling": result.scaling,
        "is_fleet_given": is_fleet_given,
        "price": result.price,
        "stream": {name: _packed(value) for name, value in vars(stream).items()},
        "burst_shares": BURST_SHARES,
        "sync_seconds": simulation.SYNC_SECONDS,
        "step_replicas": simulation.STEP_REPLICAS,
        "most_requests": MOST_REQUESTS,
        "most_moments": MOST_MOMENTS,
        "colours": palette.POLICIES,
    }
    return _render(
        "autoscale",
        result=result,
        words=autoscale,
        inputs=to_plain(inputs),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _packed(value: Floats | float | None) -> str | float | None:
    if value is None or isinstance(value, int | float):
        return value
    return base64.b64encode(value.astype("<f4").tobytes()).decode()


def _render(name: str, **context: object) -> str:
    return (
        environment()
        .get_template(f"serving/{name}.html.j2")
        .render(serving_charts=charts, **context)
    )
