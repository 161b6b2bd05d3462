"""Under `anonymize` the history has only aliases, so what the site wrote must get them too."""

import re

from slurmcap.config.scenarios import Hardware, ScenarioEntry, ScenarioFile
from slurmcap.model.hardware import named_nodes
from slurmcap.warehouse.aliases import Aliases

_WORD = re.compile(r"""[^\s=,"']+""")
_KEY_BEFORE = re.compile(r"""(\w+)[+-]?=["']?[^\s=]*$""")


def with_aliases(asked: ScenarioFile, aliases: Aliases) -> ScenarioFile:
    return ScenarioFile.model_construct(
        hardware=tuple(_hardware(each, aliases) for each in asked.hardware),
        scenarios=tuple(_entry(each, aliases) for each in asked.scenarios),
    )


def _hardware(own: Hardware, aliases: Aliases) -> Hardware:
    label = aliases.in_label
    return own.model_copy(
        update={
            "name": label(own.name),
            "gpu_type": own.gpu_type and label(own.gpu_type),
            "partitions": tuple(map(label, own.partitions)),
            "speed": {label(pool): times for pool, times in own.speed.items()},
        }
    )


def _entry(own: ScenarioEntry, aliases: Aliases) -> ScenarioEntry:
    label = aliases.in_label
    return own.model_copy(
        update={
            "name": aliases.in_prose(own.name),
            "add_nodes": {label(name): count for name, count in own.add_nodes.items()},
            "retire": tuple(_nodes(text, aliases) for text in own.retire),
            "growth": {aliases.known(n, "account", "group"): by for n, by in own.growth.items()},
            "slurm": tuple(_line(line, aliases) for line in own.slurm),
        }
    )


def _nodes(text: str, aliases: Aliases) -> str:
    hosts = named_nodes(text)
    hidden = list(map(aliases.in_label, hosts))
    return text if hidden == hosts else ",".join(hidden)


def _line(line: str, aliases: Aliases) -> str:
    """A user and an account may share a name, so each word goes by its key, or by the entity."""
    entity = re.match(r"\s*sacctmgr\s+(?:-\S+\s+)*\w+\s+(user|account)", line, re.IGNORECASE)

    def hidden(word: re.Match[str]) -> str:
        if line[word.end() :].startswith("=") or word[0].isdecimal():
            return word[0]
        before = _KEY_BEFORE.search(line[: word.start()])
        key = before[1].lower() if before else "name"
        if key.startswith("name"):
            key = entity[1].lower() if entity and word.start() > entity.end() else ""
        is_account = "account" in key or key == "parent"
        kinds = ["account"] if is_account else ["user"] if key.startswith("user") else []
        return aliases.known(word[0], *kinds) if key or before or "qos" in line.lower() else word[0]

    return _WORD.sub(hidden, line.partition("#")[0])
