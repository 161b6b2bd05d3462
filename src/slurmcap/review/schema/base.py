from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Schema(BaseModel):
    """Picks its keys from a result of the same shape, so that nothing else of it gets out."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


def about(meaning: str) -> Any:
    return Field(description=meaning)
