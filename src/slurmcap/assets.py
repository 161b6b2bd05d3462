"""Finds the SQL, templates and suites that ship beside the code."""

from pathlib import Path
from typing import Literal


def asset_dir(name: Literal["sql", "reports", "expectations"]) -> Path:
    """The folder inside the wheel, or at the top of a checkout."""
    package = Path(__file__).resolve().parent
    packed = package / "_data" / name
    return packed if packed.is_dir() else package.parents[1] / name
