"""Reads slurmcap.toml or a file of scenarios, and explains what is wrong with it."""

import difflib
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from slurmcap.config.root import Config
from slurmcap.config.scenarios import ScenarioFile
from slurmcap.config.values import Section
from slurmcap.decoding import decode
from slurmcap.errors import SlurmcapError

DEFAULT_PATH = Path("slurmcap.toml")

Contents = TypeVar("Contents", bound=Section)


def load_config(path: Path | None = None) -> Config:
    """The settings in `path`, else in ./slurmcap.toml, else the defaults."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    return _read(path or DEFAULT_PATH, Config, "write a config with `slurmcap init`")


def load_scenarios(path: Path) -> ScenarioFile:
    return _read(path, ScenarioFile, "leave it out to compare the scenarios in the config")


def _read(path: Path, kind: type[Contents], if_missing: str) -> Contents:
    try:
        # Accents are spelled as in the names of jobs, and a web page's spaces as plain ones.
        text = unicodedata.normalize("NFC", decode(path.read_bytes())).replace("\xa0", " ")
        settings = tomllib.loads(text)
    except OSError as error:
        raise SlurmcapError(
            f"{path}: {error.strerror}.\nCheck the path, or {if_missing}."
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise SlurmcapError(
            f"{path} is not valid TOML: {error}.\n"
            'Write each setting as name = "text", with straight double quotes: '
            "text pasted from a document or a web page often has others."
        ) from error
    try:
        return kind.model_validate(settings, context={"folder": path.parent})
    except ValidationError as error:
        problems = (_explain(kind, e["type"], e["loc"], e["msg"]) for e in error.errors())
        raise SlurmcapError("\n".join(f"{path}: {problem}" for problem in problems)) from error


def _explain(root: type[Section], kind: str, location: tuple[int | str, ...], message: str) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in location).lstrip(".")
    if kind == "extra_forbidden":
        known = _keys_of(root, location[:-1])
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(known)}."
        return f"unknown key `{key}`. {hint}"
    if kind == "tuple_type" and len(location) == 1:
        return f"`{key}` is a list: start each entry with [[{key}]]."
    if kind == "missing":
        return f"`{key}` is missing. Add it."
    message = message.removeprefix("Value error, ")
    return f"`{key}`: {message}." if key else f"{message}."


def _keys_of(root: type[Section], location: tuple[int | str, ...]) -> list[str]:
    section: Any = root
    for part in location:
        if isinstance(part, str):
            annotation = section.model_fields[part].annotation
            section = next(iter(get_args(annotation)), annotation)
    return [field.alias or name for name, field in section.model_fields.items()]
