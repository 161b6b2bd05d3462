"""One self-contained page for each serving command."""

import base64
import hashlib
from typing import Any

from markupsafe import Markup

from slurmcap.assets import asset_dir
from slurmcap.plain_data import to_plain
from slurmcap.queueing.tails import Floats
from slurmcap.review import palette
from slurmcap.review.serving import autoscale, charts, size, stragglers, sweep
from slurmcap.review.templates import environment
from slurmcap.serving import simulation
from slurmcap.serving.autoscale import MOST_MOMENTS, Comparison, warn_of_settings
from slurmcap.serving.stream import BURST_SHARES, MOST_REQUESTS, Stream

_WORDS = {"size": size, "sweep": sweep, "stragglers": stragglers, "autoscale": autoscale}


def render(name: str, result: object, **more: Any) -> str:
    context = _for_browser(result, **more) if isinstance(result, Comparison) else {}
    template = environment().get_template(f"serving/{name}.html.j2")
    return template.render(context, result=result, words=_WORDS[name], serving_charts=charts)


def _for_browser(result: Comparison, stream: Stream, is_fleet_given: bool) -> dict[str, object]:
    """The autoscaling page runs the simulation again as its sliders move."""
    folder = asset_dir("reports") / "serving"
    names = ("simulation.js", "plot.js", "finding.js", "autoscale.js")
    script = "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
    inputs = {
        "rate": result.traffic.rate,
        "service_seconds": result.traffic.service_seconds,
        "burst": result.burst,
        "scaling": result.scaling,
        "price": result.price,
        "stream": {name: _packed(value) for name, value in vars(stream).items()},
        "burst_shares": BURST_SHARES,
        "sync_seconds": simulation.SYNC_SECONDS,
        "step_replicas": simulation.STEP_REPLICAS,
        "most_requests": MOST_REQUESTS,
        "most_moments": MOST_MOMENTS,
        "colours": palette.POLICIES,
        "names": autoscale.NAMES,
    }
    of_settings = warn_of_settings(result.traffic, result.scaling, result.burst)
    return {
        "inputs": to_plain(inputs),
        "is_fleet_given": is_fleet_given,
        "setting_warnings": of_settings,
        "log_warnings": [each for each in result.warnings if each not in of_settings],
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _packed(value: Floats | float | None) -> str | float | None:
    if value is None or isinstance(value, int | float):
        return value
    return base64.b64encode(value.astype("<f4").tobytes()).decode()
