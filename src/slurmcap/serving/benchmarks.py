"""Gathers the files of a sweep, and sorts their runs into deployments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from slurmcap.errors import SlurmcapError
from slurmcap.serving.regions import by_load
from slurmcap.sources.serving.prometheus import Scrape, read_scrapes
from slurmcap.sources.serving.vllm import Run, is_json, read_runs
from slurmcap.sources.source import UnrecognisedFile, opened


@dataclass
class Gathered:
    runs: list[Run] = field(default_factory=list)
    scrapes: list[Scrape] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(paths: Sequence[Path]) -> Gathered:
    found = Gathered()
    for path, is_optional in dict(_files(paths)).items():
        try:
            with opened(path) as source:
                if is_json(source):
                    found.runs += [run for run in read_runs(source) if run not in found.runs]
                else:
                    found.scrapes += read_scrapes(source)
        except UnrecognisedFile:
            if not is_optional:
                raise
            found.warnings.append(f"Passed over {path}, which is neither a result nor a scrape.")
    if not found.runs and not found.scrapes:
        raise SlurmcapError(
            f"{paths[0]} holds no vLLM results.\nSave some with `vllm bench serve --save-result`."
        )
    return found


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    # A shell sorts scrape-10 before scrape-2, which would look like a counter starting again.
    for path in sorted(paths, key=_in_natural_order):
        if not path.is_dir():
            yield path, False
            continue
        for file in sorted(path.rglob("[!.]*"), key=_in_natural_order):
            if file.is_file():
                yield file, True


def _in_natural_order(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path))


def deployments(runs: Sequence[Run], keys: Sequence[str]) -> tuple[dict[str, list[Run]], list[str]]:
    """The runs of each deployment in order of load, and the keys that merely label a run."""
    known = list(dict.fromkeys(key for run in runs for key in run.setup))
    if unknown := [key for key in keys if key not in known]:
        raise SlurmcapError(f"No result has {unknown[0]!r}.\nGive --by one of: {', '.join(known)}.")
    varying = [key for key in known if len({run.setup.get(key) for run in runs}) > 1]
    labels = [] if keys else [key for key in varying if _labels_runs(key, runs)]
    keys = keys or [key for key in varying if key not in labels]
    grouped = defaultdict(list)
    for run in runs:
        grouped[_name(run, keys)].append(run)
    return {name: sorted(own, key=by_load) for name, own in grouped.items()}, labels


def _labels_runs(key: str, runs: Sequence[Run]) -> bool:
    """Such as qps=10 or a run's id: no value of it is ever seen at two loads."""
    loads = defaultdict(set)
    for run in runs:
        loads[run.setup.get(key)].add(by_load(run))
    is_one_load = len({by_load(run) for run in runs}) == 1
    is_hardware = key == "model_id" or key.endswith("replicas")
    return not is_one_load and not is_hardware and all(len(each) == 1 for each in loads.values())


def _name(run: Run, keys: Sequence[str]) -> str:
    if len(keys) == 1 and not (value := run.setup.get(keys[0], "0"))[:1].isdigit():
        return value
    named = ", ".join(f"{key}={run.setup.get(key, 'none')}" for key in keys)
    return named or run.setup.get("model_id", "the deployment")


def stated_replicas(run: Run) -> int | None:
    """From --metadata, where it counts the replicas that were benchmarked."""
    for keys in (("replicas",), ("num_replicas",), ("prefill_replicas", "decode_replicas")):
        counts = [run.setup.get(key, "") for key in keys]
        if total := sum(int(count) for count in counts if count.isdecimal()):
            return total
    return None
