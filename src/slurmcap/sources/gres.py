"""The GPUs in a TRES list (`cpu=8,gres/gpu=2`) or a GRES list (`gpu:a100:4(S:0-1),shard:16`).

Jobs and nodes are both read here, so that what is used and what there is are counted alike.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import polars as pl

from slurmcap.sources.batches import MAX_COUNT, map_distinct

_AMOUNTS = {
    "gpu_type": pl.String(),
    "gpus": pl.Int64(),  # as Slurm counts them, so a MIG slice is one
    "gpu_fraction": pl.Float64(),  # of a whole GPU, on average over `gpus`; null means 1
    "gpu_shards": pl.Int64(),
    "mps_count": pl.Int64(),
}
_COUNTS = {"gpu": "gpus", "shard": "gpu_shards", "mps": "mps_count"}
_TOTAL = pl.Struct(
    {**_AMOUNTS, "mixed_gpus": pl.String(), "names_gpus": pl.Boolean(), "per": pl.String()}
)

# Some versions print the number that "gpu" hashes to in its place.
_ENTRY = re.compile(
    r"(?:gres[:/])?(?P<name>gpu|7696487|shard|mps)(?::(?P<type>[^:=]*))??"
    r"(?:(?P<mark>[:=])(?P<count>[0-9]{1,18}(?:\.[0-9]+)?)(?P<suffix>[KMGTP]?))?"
)
_PREFIX = re.compile(r"([A-Za-z_]*PER_[A-Z]+):")
# A request may be stated in several ways at once. The first of these is the most exact.
_PREFIXES = ("PER_JOB", "PER_NODE", "", "PER_TASK", "PER_SOCKET")
_MIG_SLICES = re.compile(r"(?<![0-9])(?:([1-7])c[._][1-7]|([1-7]))g[._][0-9]+gb")
# The A30 and the RTX PRO 6000 split in four, and every other MIG device in seven.
_SPLIT_IN_FOUR = re.compile(r"a30(?![0-9])|6000|(?<![0-9])(?:1g.6|2g.12|4g.24|2g.48|4g.96)gb")

# For each of gpu, shard and mps, the count of each type. None is the count that has no type.
_Counts = dict[str, Counter[str | None]]


def total(cell: pl.Expr) -> pl.Expr:
    """A struct of all that the list holds, with the type that most of it has.

    `gpus` is 0 where `names_gpus` is false, which may only mean that they are not tracked.
    """
    return _parse_distinct(cell, _total, _TOTAL)


def by_type(cell: pl.Expr) -> pl.Expr:
    """A list of structs, one for each type. A null `gpu_type` holds the rest."""
    return _parse_distinct(cell, _by_type, pl.List(pl.Struct(_AMOUNTS)))


def for_whole_job(request: pl.Expr, nodes: pl.Expr, tasks: pl.Expr | None = None) -> pl.Expr:
    """The `total` of a GRES request, which is for each node unless it says otherwise.

    Where its tasks or sockets are unknown, a job has at least one on each node.
    """
    per, nodes = request.struct["per"], nodes.fill_null(1)
    times = (
        pl.when(per == "PER_JOB")
        .then(1)
        .when(per == "PER_TASK")
        .then(nodes if tasks is None else tasks.fill_null(nodes))
        .otherwise(nodes)
    )
    return request.struct.with_fields(pl.field(name) * times for name in _COUNTS.values())


def slice_fraction(gpu_type: pl.Expr) -> pl.Expr:
    """A MIG slice's share of its device (`a100_3g.20gb` is 3/7), and null for a whole GPU."""
    return _parse_distinct(gpu_type, _slice_fraction, pl.Float64())


def _parse_distinct(cell: pl.Expr, parse: Callable[[str], Any], dtype: pl.DataType) -> pl.Expr:
    def parse_each(texts: pl.Series) -> pl.Series:
        return pl.Series([parse(text) for text in texts], dtype=dtype)

    # Lists differ mostly in their CPUs and memory. Without those, few are left to parse.
    rest = cell.cast(pl.String).str.replace_all(r"(?:^|,)(?:billing|cpu|energy|mem|node)=[^,]*", "")
    return rest.map_batches(lambda texts: map_distinct(texts, parse_each), dtype)


def _total(text: str) -> dict[str, Any]:
    per, counts = _count(text)
    whole = {kind: gpus * (_slice_fraction(kind) or 1) for kind, gpus in counts["gpu"].items()}
    gpus, whole_gpus = counts["gpu"].total(), sum(whole.values())
    sizes = whole if gpus else counts["shard"] + counts["mps"]
    types = sorted(kind for kind in sizes if kind)
    mixed = [f"{kind}={whole[kind]:g}" for kind in types if whole.get(kind)]
    has_slices = any(map(_slice_fraction, counts["gpu"]))
    return {
        "gpu_type": max(types, key=lambda kind: sizes[kind], default=None),
        "gpus": gpus,
        "gpu_fraction": whole_gpus / gpus if gpus and has_slices else None,
        "gpu_shards": counts["shard"].total() or None,
        "mps_count": counts["mps"].total() or None,
        "mixed_gpus": ",".join(mixed) if len(mixed) > 1 else None,
        "names_gpus": bool(counts["gpu"]),
        "per": per or None,
    }


def _by_type(text: str) -> list[dict[str, Any]]:
    _, counts = _count(text)
    return [
        {
            "gpu_type": kind,
            "gpus": counts["gpu"][kind],
            "gpu_fraction": _slice_fraction(kind),
            "gpu_shards": counts["shard"][kind] or None,
            "mps_count": counts["mps"][kind] or None,
        }
        for kind in dict.fromkeys(kind for name in _COUNTS for kind in counts[name])
    ]


def _count(text: str) -> tuple[str, _Counts]:
    """The counts in a list, and the prefix that says what they are for."""
    entries: dict[str, list[re.Match[str]]] = defaultdict(list)
    prefix = ""
    for piece in re.sub(r"\([^()]*\)|:no_consume|\s", "", text).split(","):
        if found := _PREFIX.match(piece):
            prefix, piece = found[1], piece[found.end() :]
        if entry := _ENTRY.fullmatch(piece):
            entries[prefix].append(entry)
    per = next((prefix for prefix in _PREFIXES if prefix in entries), "")
    counts: _Counts = {name: Counter() for name in _COUNTS}
    totals = {}
    for entry in entries[per]:
        name = entry["name"].replace("7696487", "gpu")
        count = round(float(entry["count"] or 1) * 1024 ** " KMGTP".index(entry["suffix"] or " "))
        if count > MAX_COUNT:
            continue
        # In a TRES list the entry with no type is the total, which the typed ones repeat.
        if entry["mark"] == "=" and not entry["type"]:
            totals[name] = count
        else:
            counts[name][entry["type"] or None] += count
    for name, count in totals.items():
        if count > counts[name].total() or not counts[name]:
            counts[name][None] += count - counts[name].total()
    return per, counts


def _slice_fraction(gpu_type: str | None) -> float | None:
    name = (gpu_type or "").lower()
    if not (found := _MIG_SLICES.search(name)):
        return None
    return min(int(found[1] or found[2]) / (4 if _SPLIT_IN_FOUR.search(name) else 7), 1.0)
