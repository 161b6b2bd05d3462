"""Tells a trial of the mail from its delivery, by the server that took it."""

from dataclasses import dataclass
from typing import Self

from slurmcap.config.mail import Mail

# Relays listen on these, while Mailpit and its like take a port that needs no privilege.
_RELAY_PORTS = {25, 465, 587, 2525}


@dataclass(frozen=True)
class Server:
    host: str
    port: int

    @classmethod
    def of(cls, settings: Mail) -> Self:
        host = "localhost" if settings.is_local else settings.host.lower().removesuffix(".")
        return cls(host, settings.chosen_port)

    @property
    def is_for_trials(self) -> bool:
        return "mailpit" in self.host or (self.host == "localhost" and self.port >= 1024)

    def may_be(self, other: "Server") -> bool:
        """Whether both could be the site's relay, before and after a change of name or security."""
        if self.is_for_trials or other.is_for_trials:
            return self == other
        return self.port == other.port or {self.port, other.port} <= _RELAY_PORTS

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
