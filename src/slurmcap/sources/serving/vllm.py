"""The results that `vllm bench serve` saves: one JSON object, one to a line, or a list of them."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from slurmcap.errors import SlurmcapError
from slurmcap.sources.source import Source, UnrecognisedFile

_PERCENTILE = re.compile(r"(?:p(?P<percentile>\d+(?:\.\d+)?)|median)_(?P<metric>ttft|tpot|itl)_ms")
_NOT_SETUP = re.compile(
    r"date|tokenizer_id|num_prompts|request_rate|max_concurrency|duration|completed|failed"
    r"|total_.*|.*_throughput|.*_ms"
)


@dataclass(frozen=True)
class Run:
    """One benchmark at one load. Latencies are seconds by percentile, of completed requests."""

    setup: dict[str, str]  # the model, and whatever was passed as --metadata
    offered_rate: float | None  # None where everything was sent at once
    max_concurrency: int | None
    duration_seconds: float
    completed: int
    failed: int
    input_tokens: float | None
    output_tokens: float | None
    ttft: dict[float, float]
    tpot: dict[float, float]
    itl: dict[float, float]
    # Each request's own, where the run was saved with --save-detailed.
    ttfts: tuple[float, ...] = ()
    tpots: tuple[float, ...] = ()

    def latency(self, metric: str, percentile: float) -> float | None:
        if (stated := getattr(self, metric).get(percentile)) is not None:
            return float(stated)
        each = getattr(self, f"{metric}s", ())
        return float(np.percentile(each, percentile)) if each else None


def is_json(source: Source) -> bool:
    return re.match(r"\s*(?:\{|\[\s*[{\]])", source.head) is not None


def read_runs(source: Source) -> list[Run]:
    records = list(_objects(source.text()))
    if not any(isinstance(each, dict) and "completed" in each for each in records):
        raise UnrecognisedFile(
            "it holds no vLLM benchmark result. Save one with `vllm bench serve --save-result`."
        )
    runs = []
    for position, record in enumerate(records, 1):
        try:
            runs.append(_run(record))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise SlurmcapError(
                f"result {position} cannot be read: {cause}. Remove it, or run that load again."
            ) from error
    return runs


def _objects(text: str) -> Iterator[Any]:
    decoder, start = json.JSONDecoder(), re.compile(r"[^\s,]")
    at = 0
    while found := start.search(text, at):
        try:
            value, at = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            raise SlurmcapError(
                f"its JSON is damaged or cut short ({error}). Remove that result, or copy it again."
            ) from error
        yield from value if isinstance(value, list) else [value]


def _run(record: dict[str, Any]) -> Run:
    completed, duration = int(_amount(record, "completed")), _amount(record, "duration")
    rate = float(record["request_rate"] or math.inf)
    if duration == 0 or not rate > 0:
        raise ValueError("its duration and request_rate must be more than 0")
    latencies: dict[str, dict[float, float]] = {"ttft": {}, "tpot": {}, "itl": {}}
    for key in record:
        # vLLM writes 0 for a latency that it had nothing to measure from.
        if (found := _PERCENTILE.fullmatch(key)) and completed and (ms := _optional(record, key)):
            latencies[found["metric"]][float(found["percentile"] or 50)] = ms / 1000
    sent = _optional(record, "num_prompts") or 0
    ttfts, tpots = _details(record) if completed else ((), ())
    return Run(
        setup=_setup(record),
        offered_rate=rate if math.isfinite(rate) else None,
        max_concurrency=int(_optional(record, "max_concurrency") or 0) or None,
        duration_seconds=duration,
        completed=completed,
        failed=int(max(_optional(record, "failed") or 0, sent - completed)),
        input_tokens=_optional(record, "total_input_tokens"),
        output_tokens=_optional(record, "total_output_tokens"),
        ttft=latencies["ttft"],
        tpot=latencies["tpot"],
        itl=latencies["itl"],
        ttfts=ttfts,
        tpots=tpots,
    )


def _amount(record: dict[str, Any], key: str) -> float:
    value = float(record[key])
    if not 0 <= value < math.inf:
        raise ValueError(f"its {key} is {record[key]}")
    return value


def _optional(record: dict[str, Any], key: str) -> float | None:
    value = record.get(key)
    return None if value in (None, "") or math.isnan(float(value)) else _amount(record, key)


def _setup(record: dict[str, Any]) -> dict[str, str]:
    """vLLM writes --metadata as text, and its own measurements as numbers."""
    setup = {
        key: str(value).strip()
        for key, value in record.items()
        if (isinstance(value, str) and not _NOT_SETUP.fullmatch(key))
        or (isinstance(value, int) and key.endswith("replicas"))
    }
    burstiness = float(record.get("burstiness") or 1)  # runs that differ in it are two curves
    return setup | {"burstiness": f"{burstiness:g}"}


def _details(record: dict[str, Any]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Unlike the summaries, these arrays include the requests that failed, with times of 0."""
    ttfts = record.get("ttfts") or []
    errors, gaps, lengths = (
        record.get(key) or [None] * len(ttfts) for key in ("errors", "itls", "output_lens")
    )
    rows = zip(ttfts, errors, gaps, lengths, strict=False)
    served = [(float(ttft), itls, n) for ttft, error, itls, n in rows if ttft and not error]
    return (
        tuple(ttft for ttft, _, _ in served),
        tuple(sum(itls) / (n - 1) for _, itls, n in served if itls and n and n > 1),
    )
