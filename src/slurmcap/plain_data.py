"""Results as the lists, dicts and numbers that JSON can hold."""

import math
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from pydantic_core import SchemaSerializer, core_schema

_SERIALIZER = SchemaSerializer(core_schema.any_schema())


def to_plain(value: object) -> Any:
    """Whole numbers lose their `.0`, and what is not a finite number becomes None.

    pydantic's own JSON keeps the `.0`, quotes a decimal and writes `Z` for `+00:00`.
    """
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
    fields = _SERIALIZER.to_python(value)  # a dict for a dataclass or a model
    return to_plain(fields) if isinstance(fields, dict) else str(value)


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run a job named `=cmd|...` as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula else value
