"""`sacct --json`, streamed one job at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import polars as pl

from slurmcap.decoding import without_code_fences
from slurmcap.errors import SlurmcapError
from slurmcap.sources.reading import REJECTED_ROWS, Reading, ReadOptions
from slurmcap.sources.sacct import json_job
from slurmcap.sources.sacct.fields import EXPORT_AGAIN
from slurmcap.sources.sacct.records import read_rows
from slurmcap.sources.source import MIB, Reader, Source
from slurmcap.sources.table import MAX_REJECTED_CHARACTERS, TextRows

BATCH_ROWS = 50_000
BLOCK_BYTES = 256 << 10
MAX_DEPTH = 64
MAX_JOB_BYTES = 512 * MIB

_START = re.compile(r'^[ \t]*(?:\[\s*)?\{\s*"', re.MULTILINE)
_SCHEMA = {"line": pl.Int64, "text": pl.String, **dict.fromkeys(json_job.FIELDS, pl.String)}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def _recognise(source: Source, options: ReadOptions) -> bool:
    head = source.head
    start = _START.search(head)
    if not start or head.count("\n", 0, start.start()) > 10:
        return False
    has_job = re.search(r'"(?:submission|allocation_nodes)"\s*:', head)
    return bool(has_job or (re.search(r'"jobs"\s*:\s*\[\s*\]', head) and '"meta"' in head))


def _read(source: Source, options: ReadOptions) -> Iterator[Reading]:
    _refuse_failed_export(source.head)
    return read_rows(_rows(source), "sacct JSON", ",", options, Counter())


READER = Reader(_recognise, _read)


def _refuse_failed_export(head: str) -> None:
    error = re.search(r'"errors"\s*:\s*\[\s*\{[^}]*?"error"\s*:\s*"([^"]{1,200})', head)
    if error and re.search(r'"jobs"\s*:\s*\[\s*\]', head) and "Nothing found" not in error[1]:
        raise SlurmcapError(f'sacct gave no jobs, and the error "{error[1]}". {EXPORT_AGAIN}')


def _rows(source: Source) -> Iterator[TextRows]:
    """JSON has no lines to speak of, so a job's `line` is its place among jobs and steps."""
    has_false_starts = _has_false_starts(source.head)
    rows: list[dict[str, Any]] = []
    rejected: list[tuple[int, str, str]] = []
    line = 1
    for job in _jobs(source):
        try:
            found = json_job.as_rows(job, has_false_starts)
        except (TypeError, ValueError, AttributeError, ArithmeticError):
            rejected.append((line, "not the shape of a job", ascii(job)[:MAX_REJECTED_CHARACTERS]))
            line += 1
            continue
        for row in found:
            rows.append(row | {"line": line, "text": f"job_id {row['JobIDRaw']}"})
            line += 1
        if len(rows) + len(rejected) >= BATCH_ROWS:
            yield _as_frames(rows, rejected)
            rows, rejected = [], []
    yield _as_frames(rows, rejected)


def _as_frames(rows: list[dict[str, Any]], rejected: list[tuple[int, str, str]]) -> TextRows:
    frame = pl.DataFrame(rows, schema=_SCHEMA).with_columns(pl.col(pl.String).replace("", None))
    return TextRows(frame, pl.DataFrame(rejected, REJECTED_ROWS, orient="row"))


def _has_false_starts(head: str) -> bool:
    """Before 22.05.8, `time.start` holds the eligible time. Those versions put `meta` first."""
    release = re.search(r'"release"\s*:\s*"([0-9]{2})\.([0-9]{2})\.([0-9]{1,3})', head)
    return bool(release and tuple(map(int, release.groups())) < (22, 5, 8))


def _jobs(source: Source) -> Iterator[Any]:
    import ijson

    start = _START.search(source.head)
    assert start
    # jq leaves a list of jobs, or one job after another.
    is_whole = re.search(r'"jobs"\s*:\s*\[', source.head)
    prefix = ["item"] * ("[" in start[0]) + ["jobs.item"] * bool(is_whole)
    jobs = ijson.sendable_list()
    parser = ijson.items_coro(jobs, ".".join(prefix), multiple_values=True)
    job_bytes = 0
    try:
        for block in _within_depth(_blocks(source, start.start())):
            parser.send(block)
            job_bytes = 0 if jobs else job_bytes + len(block)
            if job_bytes > MAX_JOB_BYTES:
                raise SlurmcapError(
                    f"one job in it takes over {MAX_JOB_BYTES // MIB} MiB. Export without steps, "
                    "using --allocations."
                )
            yield from jobs
            jobs.clear()
        parser.close()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise SlurmcapError(
            f"its JSON is damaged or cut short ({cause}). {EXPORT_AGAIN}"
        ) from error
    finally:
        with suppress(ijson.JSONError):
            parser.close()
    yield from jobs


def _blocks(source: Source, skipped_characters: int) -> Iterator[bytes]:
    """The text without a prompt or a message above the JSON."""
    blocks = source.blocks(BLOCK_BYTES)
    first = next(blocks).split(b"\n", source.head.count("\n", 0, skipped_characters))[-1]
    return map(without_code_fences, chain([first], blocks))


def _within_depth(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The parser's memory grows with the square of the depth, so that is checked ahead of it."""
    import numpy as np

    steps = np.zeros(256, np.int8)
    steps[list(b"[{")], steps[list(b"]}")] = 1, -1
    depth, quotes, escape = 0, 0, b""
    for block in blocks:
        plain = (escape + block).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if plain.endswith(b"\\") else b""
        marks = np.frombuffer(plain.translate(None, _NOT_STRUCTURE), np.uint8)
        if marks.size:
            quote_counts = quotes + np.cumsum(marks == ord('"'))
            depths = depth + np.cumsum(steps[marks] * (quote_counts % 2 == 0))
            if depths.max() > MAX_DEPTH:
                raise SlurmcapError(
                    f"its JSON is nested over {MAX_DEPTH} deep, which sacct's never is. Check that "
                    "it is the file you meant."
                )
            depth, quotes = int(depths[-1]), int(quote_counts[-1])
        yield block
