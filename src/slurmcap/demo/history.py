"""Writes the files that the imaginary site's admin would hand to slurmcap."""

from dataclasses import dataclass
from pathlib import Path

from slurmcap.demo import sacctmgr, scontrol, site
from slurmcap.demo.sacct import sacct
from slurmcap.demo.simulation import attempts_of, draw_scenario
from slurmcap.errors import SlurmcapError

DEFAULT_SEED = 4

BANNER = f"# Settings for {site.CLUSTER}. Its hardware, people and jobs are all made up.\n"
SETTINGS = BANNER + Path(__file__).with_name("settings.toml").read_text(encoding="utf-8")


@dataclass(frozen=True)
class DemoHistory:
    files: list[Path]  # to ingest
    config: Path


def write_history(out: Path, seed: int = DEFAULT_SEED) -> DemoHistory:
    """Writes three quarters of a synthetic centre's history into the folder `out`."""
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
