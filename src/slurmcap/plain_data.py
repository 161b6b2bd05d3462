"""Results as the lists, dicts and numbers that JSON can hold."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from pydantic import BaseModel


def to_plain(value: object) -> Any:
    """Whole numbers lose their `.0`, and what is not a finite number becomes None."""
    match value:
        case None | bool() | int() | str():
            return value
        case float() | Decimal():
            if not math.isfinite(value):
                return None
            return int(value) if abs(float(value)) < 2**53 and value == int(value) else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return to_plain(value.total_seconds())
        case Mapping():
            return {str(key): to_plain(each) for key, each in value.items()}
        case list() | tuple():
            return [to_plain(each) for each in value]
        case BaseModel():
            return to_plain(value.model_dump())
        case _ if is_dataclass(value):
            return {each.name: to_plain(getattr(value, each.name)) for each in fields(value)}
    return str(value)


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run a job named `=cmd|...` as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula else value
