"""Writes the files that the imaginary site's admin would hand to slurmcap."""

from dataclasses import dataclass
from pathlib import Path

from slurmcap.demo import sacctmgr, scontrol, site
from slurmcap.demo.sacct import sacct
from slurmcap.demo.simulation import attempts_of, draw_scenario
from slurmcap.errors import SlurmcapError

DEFAULT_SEED = 1

BANNER = f"# Settings for {site.CLUSTER}. Its hardware, people and jobs are all made up.\n"
SETTINGS = f"""{BANNER}# `slurmcap demo` writes this file afresh, so try your own changes on a copy.

# sacct prints local times with no offset.
timezone = "{site.ZONE.key}"

# A tier is a promise about waiting. A job belongs to the first tier that matches it.
[[tiers]]
name = "production serving"
qos = "serving"
target = "p95=15m"  # 95% of its jobs start within 15 minutes
interactive = true  # people are waiting on it: it needs headroom, not a queue

[[tiers]]
name = "time-bounded training"
qos = "deadline"
target = "p95=4h"

[[tiers]]
name = "best-effort training"
qos = "normal"
target = "p95=24h"

# Filler soaks up idle GPUs and gives way to the rest. It has no target and justifies no purchase.
[[tiers]]
name = "idle-filling"
qos = "scavenger"
filler = true

# A made-up price, like all else here. Without one the review has no money figures.
[cost]
gpu_hour = 2.75
"""


@dataclass(frozen=True)
class DemoHistory:
    files: list[Path]  # to ingest
    config: Path


def write_history(out: Path, seed: int = DEFAULT_SEED) -> DemoHistory:
    """Writes three quarters of a synthetic cluster's history into the folder `out`."""
    config = out / "slurmcap.toml"
    try:
        if config.exists() and not config.read_bytes().startswith(BANNER.encode()):
            raise SlurmcapError(
                f"{config} is not the demo's, and the demo would overwrite it.\n"
                "Choose another folder with --out."
            )
        out.mkdir(parents=True, exist_ok=True)
        texts = {out / f"{site.CLUSTER}-{name}": text for name, text in _exports(seed).items()}
        for path, text in {**texts, config: SETTINGS}.items():
            path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise SlurmcapError(
            f"Cannot write the demo to {out}: {error.strerror}.\nChoose another folder with --out."
        ) from error
    return DemoHistory(list(texts), config)


def _exports(seed: int) -> dict[str, str]:
    scenario = draw_scenario(seed)
    attempts = attempts_of(scenario)
    return {
        "sacct.psv": sacct(attempts),
        "nodes.txt": scontrol.nodes(scenario.faults, attempts),
        "partitions.txt": scontrol.partitions(),
        "config.txt": scontrol.config(),
        "events.psv": sacctmgr.events(scenario.faults, attempts),
        "qos.psv": sacctmgr.qos(),
        "associations.psv": sacctmgr.associations(),
    }
