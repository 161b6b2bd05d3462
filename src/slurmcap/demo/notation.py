"""Times and amounts as Slurm writes them."""

from datetime import datetime
from functools import cache, lru_cache

from slurmcap.demo.site import ZONE, billing
from slurmcap.units import DAY, HOUR, MINUTE


@lru_cache(maxsize=16)  # Submit, Eligible and Start are often the same
def timestamp(at: float | None) -> str:
    return "Unknown" if at is None else datetime.fromtimestamp(int(at), ZONE).isoformat()[:19]


@cache
def clock(seconds: float) -> str:
    days, rest = divmod(int(seconds), DAY)
    time = f"{rest // HOUR:02}:{rest % HOUR // MINUTE:02}:{rest % MINUTE:02}"
    return f"{days}-{time}" if days else time


def memory(gib: int) -> str:
    if gib < 1024 or gib % 512:
        return f"{gib}G"
    return f"{gib / 1024:.2f}T" if gib % 1024 else f"{gib // 1024}T"


@cache
def tres(cpus: int, gpus: int, gpu_type: str | None, memory_gib: int, nodes: int | None) -> str:
    """A list of trackable resources, in the accounting database's order."""
    terms = [f"billing={billing(cpus, gpus)}", f"cpu={cpus}"]
    if gpus and gpu_type:
        terms.append(f"gres/gpu:{gpu_type}={gpus}")
    if gpus:
        terms.append(f"gres/gpu={gpus}")
    terms.append(f"mem={memory(memory_gib)}")
    return ",".join([*terms, f"node={nodes}"] if nodes else terms)


def table(rows: list[dict[str, object]], header: str) -> str:
    """What `--parsable2` prints. A column that a row leaves out is empty."""
    columns = header.split("|")
    lines = ("|".join([str(row.get(column, "")) for column in columns]) for row in rows)
    return "\n".join([header, *lines, ""])
