"""Shows a run's data checks and memos in Prefect's UI."""

import re
import textwrap

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from slurmcap.quality.results import Quality


def show(period: str, quality: Quality, memo: str | None) -> None:
    _show_quality(period, quality)
    if memo:
        _show_memo(period, memo)


def _show_quality(period: str, quality: Quality) -> None:
    rows = [
        {
            "check": check.check,
            "status": check.status,
            "blocking": check.is_blocking,
            "problem": check.problem or "",
            "examples": "; ".join(check.examples),
        }
        for check in sorted(quality.checks, key=lambda check: check.status != "failed")
    ]
    description = f"Data quality, {period}: {quality.status}"
    create_table_artifact(rows, key=_key("data-quality", period), description=description)


def _show_memo(period: str, text: str) -> None:
    # As a block of code, so that no name of a tier or cluster is read as Markdown.
    block = textwrap.indent(text, "    ")
    create_markdown_artifact(block, key=_key("memo", period), description=f"Memo, {period}")


def _key(kind: str, period: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"slurmcap-{kind}-{period}".lower())
