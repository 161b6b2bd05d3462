"""Who gets the review, and through which server."""

import ipaddress
import re
from email.headerregistry import Address
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from slurmcap.config.values import ConfigPath, Section, as_list

Security = Literal["starttls", "tls", "none"]

_PORTS: dict[Security, int] = {"starttls": 587, "tls": 465, "none": 25}
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_BARE = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([\w-]+(?:\.[\w-]+)*)")
_NAMED = re.compile(r'"?([^<>@]*?)"?\s*<(.+)>')


def parse_address(text: str) -> Address:
    """`ana@example.org`, or `Ana Silva <ana@example.org>`."""
    named = _NAMED.fullmatch(text.strip())
    name, rest = named.groups() if named else ("", text.strip())
    bare = _BARE.fullmatch(rest)
    # Python's mail library would decode `=?...?=`, which can hide a line break.
    if not bare or not name.isprintable() or "=?" in text:
        raise ValueError(
            f'{text!r} is not one mail address; write "ana@example.org" or '
            '"Ana Silva <ana@example.org>", and several as a list'
        )
    return Address(name, bare[1], bare[2].encode("idna").decode().lower())


def _check_address(text: str) -> str:
    parse_address(text)
    return text


def _check_host(host: str) -> str:
    if not re.fullmatch(
        r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", host
    ):
        raise ValueError(f"{host!r} is not a host; give the name alone, and its port as `port`")
    return host


Mailbox = Annotated[str, AfterValidator(_check_address)]
Mailboxes = Annotated[tuple[Mailbox, ...], BeforeValidator(as_list)]


class Mail(Section):
    host: Annotated[str, AfterValidator(_check_host)] = "localhost"
    port: int | None = Field(None, ge=1, le=65535)
    security: Security | None = None
    sender: Mailbox | None = Field(None, alias="from")
    to: Mailboxes = ()
    admin: Mailboxes = ()
    user: str | None = Field(None, min_length=1)
    password_file: ConfigPath | None = None
    ca_file: ConfigPath | None = None
    retry_seconds: tuple[Annotated[float, Field(ge=0, le=3600)], ...] = (2, 5, 15)
    hold_for_approval: bool = False

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    @property
    def chosen_security(self) -> Security:
        if self.security:
            return self.security
        if self.port == _PORTS["tls"]:
            return "tls"
        return "none" if self.is_local else "starttls"

    @property
    def chosen_port(self) -> int:
        return self.port or _PORTS[self.chosen_security]

    @model_validator(mode="before")
    @classmethod
    def _holds_no_password(cls, settings: object) -> object:
        if isinstance(settings, dict) and "password" in settings:
            raise ValueError(
                "a password does not belong in the config; set SLURMCAP_SMTP_PASSWORD, or name "
                "a file that holds it with `password_file`"
            )
        return settings

    @model_validator(mode="after")
    def _no_contradictions(self) -> Self:
        if self.user and self.chosen_security == "none" and not self.is_local:
            raise ValueError(
                f'security = "none" would send the password to {self.host} unencrypted; '
                'use "starttls" or "tls", or remove `user`'
            )
        if self.password_file and not self.user:
            raise ValueError("`password_file` needs the `user` that it is for")
        if self.hold_for_approval and not self.admin:
            raise ValueError("`hold_for_approval` needs an `admin` to approve")
        return self
