"""Saved copies of a vLLM server's /metrics page: one scrape to a file, or many in a row."""

import math
import re
from dataclasses import dataclass, field

from prometheus_client.parser import text_string_to_metric_families

from slurmcap.errors import SlurmcapError
from slurmcap.sources.source import Source, UnrecognisedFile

_METRICS = {
    "num_requests_waiting": "waiting",
    "num_requests_running": "running",
    "kv_cache_usage_perc": "kv_cache_share",
    "gpu_cache_usage_perc": "kv_cache_share",
    "num_preemptions_total": "preemptions",
    "num_preemptions": "preemptions",
    "request_queue_time_seconds_sum": "queued_seconds",
    "request_queue_time_seconds_count": "queued_requests",
}
# Some collectors turn the colon into an underscore.
_SAMPLE = re.compile(rf"\s*vllm[:_]({'|'.join(_METRICS)})[{{\s]")


@dataclass
class Scrape:
    """One engine at one moment."""

    engine: tuple[tuple[str, str], ...]  # its labels
    at: float | None
    values: dict[str, float] = field(default_factory=dict)


def read_scrapes(source: Source) -> list[Scrape]:
    scrapes: list[Scrape] = []
    latest: dict[object, tuple[Scrape, set[str]]] = {}
    lines = (line for chunk in source.chunks() for line in chunk.decode().split("\n")[:-1])
    for number, line in enumerate(lines, source.first_line):
        if not (found := _SAMPLE.match(line)):
            continue
        sample, value = _parse(line, number)
        key = (sample.engine, sample.at)
        # Without timestamps, only a metric that comes round again shows where a scrape ends.
        if key not in latest or found[1] in latest[key][1]:
            latest[key] = (sample, set())
            scrapes.append(sample)
        scrape, seen = latest[key]
        seen.add(found[1])
        if 0 <= value < math.inf:
            scrape.values[_METRICS[found[1]]] = value
    if not scrapes:
        raise UnrecognisedFile(
            "it is neither a vLLM benchmark result nor a scrape of vLLM's metrics. Save results "
            "with `vllm bench serve --save-result`, and scrapes from the server's /metrics page."
        )
    return scrapes


def _parse(line: str, number: int) -> tuple[Scrape, float]:
    try:
        [family] = text_string_to_metric_families(line.strip() + "\n")
        [sample] = family.samples
    except (ValueError, IndexError) as error:
        raise SlurmcapError(
            f'line {number} is not a Prometheus sample: "{line[:80]}". Correct or remove it.'
        ) from error
    at = None if sample.timestamp is None else float(sample.timestamp)
    return Scrape(tuple(sorted(sample.labels.items())), at), float(sample.value)
