"""Runs every expectation on the view that it names."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby
from typing import Any

import polars as pl

from slurmcap.config import Quality as Suites
from slurmcap.quality.results import Check, Quality
from slurmcap.quality.rules import check_rules
from slurmcap.quality.suites import Item, load_items
from slurmcap.units import number, percent
from slurmcap.warehouse.aliases import Aliases
from slurmcap.warehouse.history import History

MOST_EXAMPLES = 5


def validate(history: History) -> Quality:
    """Checks the period's data, of both resources."""
    history = history.of(None)
    config, hidden = history.config, history.hidden
    ours = load_items(Suites())
    theirs = load_items(config.quality)[len(ours) :] if config.quality.suites else []
    checks = _run_all(history, ours)
    # The site's own checks and rules speak of real names, and a check may show any column.
    with hidden.open() if hidden else nullcontext(history) as named:
        own = _run_all(named.of(None), theirs) if theirs else []
        checks += [_without_names(each, hidden.aliases) for each in own] if hidden else own
        checks.append(check_rules(named))
    failed = [check for check in checks if check.status == "failed"]
    if any(check.is_blocking for check in failed):
        return Quality("blocked", checks)
    return Quality("warned" if failed else "passed", checks)


def _without_names(check: Check, aliases: Aliases) -> Check:
    texts = {key: value for key, value in vars(check).items() if isinstance(value, str)}
    hidden: dict[str, Any] = {key: aliases.in_prose(text) for key, text in texts.items()}
    return replace(replace(check, **hidden), status=check.status, examples=())


def _run_all(history: History, items: list[Item]) -> list[Check]:
    batches = _batch_definition()
    found: dict[int, Check] = {}
    for view, group in groupby(sorted(items, key=lambda i: i.view), key=lambda i: i.view):
        own = list(group)
        frame = _frame(history, view, own)
        # Great Expectations refuses polars, and fails through DuckDB's SQLAlchemy dialects.
        batch = batches.get_batch({"dataframe": frame.to_pandas()})
        found |= {id(item): _run(item, batch, frame) for item in own}
    return [found[id(item)] for item in items]


def _batch_definition() -> Any:
    from great_expectations.data_context.data_context.context_factory import get_context
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("history").add_dataframe_asset("view")
    return asset.add_batch_definition_whole_dataframe("whole")


def _frame(history: History, view: str, items: list[Item]) -> pl.DataFrame:
    """Only the columns that are checked, as a busy quarter's attempts would not fit in pandas."""
    if not all(item.columns for item in items):
        return history.frame(view)
    wanted = {"example", *(column for item in items for column in item.columns)}
    return history.frame(view, *(name for name in history.columns(view) if name in wanted))


def _run(item: Item, batch: Any, frame: pl.DataFrame) -> Check:
    passed = Check(item.suite, item.words["check"], "passed", item.is_blocking)
    failed = replace(
        passed,
        status="failed",
        problem=item.words.get("problem", f"This did not hold: {passed.check}"),
        doubt=item.words.get("doubt"),
        way_out=item.words.get("way_out"),
        withholds_advice=item.words.get("advice") != "stands",
    )
    if missing := [column for column in item.columns if column not in frame.columns]:
        return _broken(failed, f"{item.view} has no column {missing[0]}")

    outcome = batch.validate(item.expectation, result_format="COMPLETE")
    if cause := _exception(outcome.exception_info):
        return _broken(failed, cause)
    if outcome.success:
        # A check of values passes when there are none, which must not be shown as a pass.
        result = outcome.result
        has_values = frame.height and result.get("missing_count") != frame.height
        return passed if has_values else replace(passed, status="not_checked")

    rows = outcome.result.get("unexpected_index_list") or []
    if "example" in frame.columns and rows:
        examples = frame["example"].gather(rows).drop_nulls().unique().sort()
        return replace(failed, failures=len(rows), examples=tuple(examples[:MOST_EXAMPLES]))
    values = outcome.result.get("partial_unexpected_list") or [outcome.result.get("observed_value")]
    shown = (_shown(item, value) for value in values[:MOST_EXAMPLES] if value is not None)
    return replace(failed, examples=tuple(shown))


def _shown(item: Item, value: object) -> str:
    column = item.columns[0] if item.columns else "observed"
    if isinstance(value, int | float):
        value = percent(value) if column.endswith("_share") else number(value)
    return f"{column.replace('_', ' ')}: {value}"


def _exception(info: Any) -> str | None:
    """Great Expectations reports an error either directly or under the metric that raised it."""
    for each in [info] if "raised_exception" in (info or {}) else (info or {}).values():
        if each["raised_exception"]:
            return str(each["exception_message"])
    return None


def _broken(failed: Check, cause: str) -> Check:
    problem = f"This check could not run ({cause}): {failed.check}"
    return replace(failed, problem=problem, way_out=f"Correct the suite {failed.suite}.")
