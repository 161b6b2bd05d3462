"""Loads files into the database: all of them or none, and the same in any order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl

from slurmcap import sources
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.own_files import checksum
from slurmcap.sources.reading import Reading, ReadOptions
from slurmcap.units import counted
from slurmcap.warehouse import contradictions, earlier_loads, merging, settings, storage, views
from slurmcap.warehouse.period import Selection, require_data
from slurmcap.warehouse.statements import Connection, append, identifier, insert, run

DEFAULT_CLUSTER = "default"


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    is_optional: bool = False  # found in a folder, so passed over if it is none of our formats
    is_pipe: bool = False
    is_own_output: bool = False  # written by `slurmcap sql`, so passed over unless it has new jobs


@dataclass(frozen=True)
class LoadOptions:
    read: ReadOptions
    cluster: str | None = None
    replace: bool = False
    is_timezone_given: bool = False
    # A review loads and then measures. If it has nothing to measure, the load is undone too.
    must_cover: Selection | None = None


@dataclass
class LoadedFile:
    """rows = attempts + steps + duplicates + rejected, for a file of jobs."""

    file: str
    format: str = ""
    timezone: str | None = None
    rows: int = 0
    attempts: int = 0
    steps: int = 0
    duplicates: int = 0
    rejected: int = 0
    routine: int = 0  # of `duplicates`, the lines of a log that tell of no event
    warnings: Counter[str] = field(default_factory=Counter)


@dataclass
class LoadResult:
    files: list[LoadedFile] = field(default_factory=list)
    already_loaded: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    own_output: list[str] = field(default_factory=list)
    not_replacing: list[str] = field(default_factory=list)  # despite --replace
    new_attempts: int = 0
    total_attempts: int = 0
    clusters: list[str] = field(default_factory=list)


def load(
    path: Path,
    inputs: Sequence[Input],
    options: LoadOptions,
    config: Config,
    progress: Callable[[str], None],
) -> LoadResult:
    with storage.editing(path, config.machine) as draft:
        # Outside a transaction, each batch would be written to the log and compressed again later.
        draft.con.execute("begin")
        loader = _Loader(draft.con, options, progress)
        for each in sorted(inputs, key=lambda each: each.is_own_output):
            loader.add(each)
        result = loader.finish()
        draft.con.execute("commit")
        if result.files or loader.is_reordered or draft.keep:
            progress("Updating the views")
            _store_views(draft.con, config, options.must_cover)
            draft.keep = True
    return result


def _store_views(con: Connection, config: Config, must_cover: Selection | None) -> None:
    """Leaves the history's views in the file too, for tools that open it without slurmcap."""
    if must_cover:
        con.execute("begin")
        settings.apply_rules(con, config, must_cover)
        period = settings.apply_period(con, config, must_cover)
        views.create_views(con, views.needed_by(["period_attempts"]))
        require_data(con, config, must_cover, period)
        con.execute("rollback")
    con.execute("begin")
    # Making the views and commenting on their columns is a third of a small load.
    current = {name for (name,) in run(con, "load/current_views", checksum=views.checksum())}
    settings.apply_all(con, config, Selection(), views.stored() - current)
    run(con, "load/note_views", checksum=views.checksum())
    con.execute("commit")


class _Loader:
    def __init__(
        self, con: Connection, options: LoadOptions, progress: Callable[[str], None]
    ) -> None:
        self.con = con
        self.options = options
        self.progress = progress
        self.result = LoadResult()
        self.is_reordered = False
        self.loaded: dict[str, LoadedFile] = {}
        self.tables: dict[str, list[str]] = dict(run(con, "load/file_tables"))
        self.known_clusters = self._clusters()
        only = self.known_clusters[0] if len(self.known_clusters) == 1 else None
        self.cluster = options.cluster or only or DEFAULT_CLUSTER
        self.attempts_before: int = run(con, "load/attempt_count")[0][0]
        self.unnamed: set[str] = set()
        merging.begin(con)

    def add(self, file: Input) -> None:
        self.progress(f"Reading {file.name}")
        sha256 = _digest(file)
        place = f"{file.name} {sha256[:8]}" if file.is_pipe else str(file.path.resolve())
        earlier = earlier_loads.find(
            self.con, file.name, sha256, place, self.options.cluster, replace=self.options.replace
        )
        same, file_id = earlier.same_content, earlier.free_id
        if same and (not self.options.replace or same.file_id in self.loaded):
            self._keep(file, same, is_changed_back=earlier.last_at_path is not None)
            return
        readings = sources.read(file.path, self.options.read, file.name)
        try:
            # Nothing is dropped for a file that turns out to be passed over.
            first = next(readings)
        except SlurmcapError as error:
            if not file.is_optional:
                raise
            if file.is_own_output:
                self.result.own_output.append(file.name)
            elif isinstance(error, sources.UnrecognisedFile):
                self.result.passed_over.append(file.name)
            else:
                raise
            return
        if same:
            self._drop(same.file_id)
        # Read again, a file stays in the cluster that it was given to.
        cluster = self.options.cluster or (same and same.cluster) or self.cluster
        summary = self._store(file, chain([first], readings), file_id, sha256, place, cluster)
        if file.is_own_output and not run(self.con, "load/adds_jobs", file_id=file_id)[0][0]:
            self._drop(file_id)
            self.result.own_output.append(file.name)
            return
        self.loaded[file_id] = summary
        if same:
            self.unnamed.discard(file_id)
        elif self.options.replace and (old := earlier.last_at_path):
            if run(self.con, "load/is_new_version", old_id=old.file_id, new_id=file_id)[0][0]:
                self._drop(old.file_id)
            else:
                self.result.not_replacing.append(file.name)

    def finish(self) -> LoadResult:
        if self.loaded:
            self.progress("Merging the records")
            self._name_default_cluster()
            with_jobs = {key: file.file for key, file in self.loaded.items() if file.attempts}
            has_others = self.attempts_before > 0 or len(with_jobs) > 1
            unnamed = {key: name for key, name in with_jobs.items() if key in self.unnamed}
            if unnamed and has_others:
                contradictions.refuse_other_clusters(self.con, unnamed)
            merging.merge(self.con)
            for file_id, name in with_jobs.items() if has_others else ():
                contradictions.refuse_repeats(self.con, file_id, name)
            for file_id, repeats in run(self.con, "load/repeats"):
                if repeating := self.loaded.get(file_id):
                    repeating.attempts -= repeats
                    repeating.duplicates += repeats
        elif not self.result.already_loaded and not (
            self.result.own_output and self.attempts_before
        ):
            raise SlurmcapError(
                "None of the files there is in a format that slurmcap reads.\n"
                "Name one file to see why, or run `slurmcap collect`."
            )
        self.result.files = list(self.loaded.values())
        self.result.total_attempts = run(self.con, "load/attempt_count")[0][0]
        self.result.new_attempts = self.result.total_attempts - self.attempts_before
        self.result.clusters = self._clusters()
        return self.result

    def _clusters(self) -> list[str]:
        return [name for (name,) in run(self.con, "load/cluster_names")]

    def _keep(self, file: Input, load: earlier_loads.EarlierLoad, *, is_changed_back: bool) -> None:
        zone = self.options.read.timezone
        if load.timezone not in (None, zone) and self.options.is_timezone_given:
            raise SlurmcapError(
                f"{file.name} was loaded before in the time zone {load.timezone}; reading it in "
                f"{zone} would count its jobs twice.\n"
                f"Use --timezone {load.timezone}, or add --replace if that zone was wrong."
            )
        if is_changed_back:
            run(self.con, "load/mark_loaded_last", file_id=load.file_id)
            self.is_reordered = True
        self.result.already_loaded.append(file.name)

    def _drop(self, file_id: str) -> None:
        run(self.con, "load/mark_changed", file_id=file_id)
        for table in self.tables:
            self.con.execute(f"delete from {identifier(table)} where file_id = ?", [file_id])

    def _store(
        self,
        file: Input,
        readings: Iterable[Reading],
        file_id: str,
        sha256: str,
        place: str,
        assumed_cluster: str,
    ) -> LoadedFile:
        summary = LoadedFile(file.name)
        given_cluster = None
        for reading in readings:
            cluster = reading.stamp.cluster if reading.stamp else assumed_cluster
            for table, frame in reading.tables.items():
                if "cluster" not in frame.columns:
                    frame = frame.with_columns(cluster=pl.lit(None, pl.String))
                if frame["cluster"].has_nulls():
                    given_cluster = cluster
                self._append(
                    table, frame.with_columns(pl.col("cluster").fill_null(cluster)), file_id
                )
            self._append(
                "rejected_rows", reading.rejected.with_columns(file=pl.lit(place)), file_id
            )
            _add_up(summary, reading)
            self.progress(f"Reading {file.name}: {summary.rows:,} rows")
        _refuse_unreadable(self.con, summary, file_id)

        stamp = reading.stamp
        if given_cluster and not stamp and not self.options.cluster:
            self.unnamed.add(file_id)
        given_zone = self.options.read.timezone if self.options.is_timezone_given else None
        row = {
            "file_id": file_id,
            "path": place,
            "sha256": sha256,
            "cluster": given_cluster,
            "format": reading.format,
            "origin": reading.origin,
            "timezone": summary.timezone or given_zone,
            "has_local_times": summary.timezone is not None and stamp is None,
            "stated_timezone": reading.stated_timezone,
            "taken_at": stamp and stamp.taken_at,
            "input_rows": summary.rows,
            "step_rows": summary.steps,
            "folded_rows": summary.duplicates,
            "unreadable_rows": summary.rejected,
            "warnings": [f"{text} ({counted(n, 'row')})" for text, n in summary.warnings.items()],
        }
        insert(self.con, "files", [row])
        run(self.con, "load/mark_loaded_last", file_id=file_id)
        window = stamp.window if stamp and stamp.window and reading.origin == "sacct" else None
        from_at, to_at = window or (None, None)
        run(
            self.con, "load/finish_file", **row | {"cluster": cluster}, from_at=from_at, to_at=to_at
        )
        run(self.con, "load/mark_changed", file_id=file_id)
        return summary

    def _append(self, table: str, frame: pl.DataFrame, file_id: str) -> None:
        if not frame.is_empty():
            append(self.con, table, frame.with_columns(file_id=pl.lit(file_id)))

    def _name_default_cluster(self) -> None:
        """Gives unnamed rows the name that they would have got had the other file come first."""
        named = set(self._clusters()) - {DEFAULT_CLUSTER}
        if (
            len(named) != 1
            or named == set(self.known_clusters) - {DEFAULT_CLUSTER}
            or self.options.cluster == DEFAULT_CLUSTER
        ):
            return
        [cluster] = named
        if (
            DEFAULT_CLUSTER in self.known_clusters
            and not run(self.con, "load/default_is_same_cluster", cluster=cluster)[0][0]
        ):
            return
        run(self.con, "load/forget_default", cluster=cluster)
        for table, columns in self.tables.items():
            if "cluster" in columns:
                self.con.execute(
                    f"update {identifier(table)} set cluster = ? where cluster = ?",
                    [cluster, DEFAULT_CLUSTER],
                )


def _digest(file: Input) -> str:
    try:
        return checksum(file.path)
    except OSError as error:
        raise SlurmcapError(f"{file.name}: {error.strerror}.\nCheck the path.") from error


def _add_up(summary: LoadedFile, reading: Reading) -> None:
    summary.format = reading.format
    summary.timezone = reading.timezone or summary.timezone
    summary.rows += reading.rows
    summary.attempts += len(reading.tables.get("records", ()))
    summary.steps += reading.steps
    summary.duplicates += reading.folded
    summary.routine += reading.routine
    summary.rejected += len(reading.rejected)
    summary.warnings += reading.warnings


def _refuse_unreadable(con: Connection, file: LoadedFile, file_id: str) -> None:
    if file.rejected and file.rejected + file.steps >= file.rows:
        [(line, reason)] = run(con, "load/first_rejection", file_id=file_id)
        raise SlurmcapError(
            f"{file.file}: none of its rows could be read. Line {line}: {reason.rstrip('.')}.\n"
            "Correct that, or export again as `slurmcap collect --print` shows."
        )
