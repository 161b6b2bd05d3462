"""Builds messages. Nothing that a user named can become a header."""

import copy
import re
import socket
import textwrap
from collections.abc import Mapping, Sequence
from email import message_from_bytes, policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid
from typing import TYPE_CHECKING

from slurmcap.config.mail import Mail, parse_address
from slurmcap.review.templates import environment

if TYPE_CHECKING:
    from slurmcap.review.mail_body import Body

# Seven bits pass through every relay unchanged.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_TYPES = {"html": ("text", "html"), "csv": ("text", "csv"), "pdf": ("application", "pdf")}
_LONGEST_SUBJECT = 200


def compose(body: "Body", attachments: Mapping[str, bytes]) -> EmailMessage:
    """A mail with its attachments, not yet addressed."""
    message = plain_message(body.subject, body.text)
    message.add_alternative(body.html, subtype="html", cte="quoted-printable")
    page = _part(message, "html")
    for name, png in body.images.items():
        page.add_related(png, "image", "png", cid=f"<{name}>", disposition="inline")
    for name, content in attachments.items():
        kind, subtype = _TYPES[name.rpartition(".")[2]]
        charset = {"charset": "utf-8"} if kind == "text" else None
        message.add_attachment(content, kind, subtype, filename=name, params=charset)
    return message


def plain_message(subject: str, text: str) -> EmailMessage:
    message = EmailMessage(_POLICY)
    _set_subject(message, subject)
    # Keeps out-of-office replies away.
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    return message


def parse(stored: bytes) -> EmailMessage:
    return message_from_bytes(stored, EmailMessage, policy=_POLICY)


def text_of(message: EmailMessage) -> str:
    return str(_part(message, "plain").get_content()).replace("\r\n", "\n")


def with_notice(message: EmailMessage, label: str, notice: Sequence[str]) -> EmailMessage:
    """A copy for the admin, which says on top why nobody else got it."""
    marked = copy.deepcopy(message)
    _set_subject(marked, f"[{label}] {message['Subject']}")
    text = "\n\n".join([*(_wrapped(line) for line in notice), text_of(message)])
    _part(marked, "plain").set_content(text, cte="quoted-printable")
    box = environment().get_template("mail/notice.html.j2").render(notice=notice)
    page = _part(marked, "html")
    html = re.sub(r"<body[^>]*>", lambda tag: tag[0] + box, page.get_content(), count=1)
    page.set_content(html, subtype="html", cte="quoted-printable")
    return marked


def _wrapped(line: str) -> str:
    """A command in it must still work when it is copied."""
    return textwrap.fill(line, 76, break_on_hyphens=False, break_long_words=False)


def addressed(message: EmailMessage, settings: Mail, to: Sequence[str]) -> bytes:
    """The message as it goes over the wire."""
    ready, origin = copy.deepcopy(message), sender(settings)
    ready.set_raw("From", _mailbox(origin))
    if to:
        ready.set_raw("To", ",\n ".join(_mailbox(parse_address(each)) for each in to))
    ready["Date"] = formatdate(localtime=True)
    ready["Message-ID"] = make_msgid(domain=origin.domain)
    return ready.as_bytes()


def addresses(mailboxes: Sequence[str]) -> list[str]:
    """Each once, however it was spelt."""
    found: dict[str, str] = {}
    for each in mailboxes:
        address = parse_address(each).addr_spec
        found.setdefault(address.lower(), address)
    return list(found.values())


def sender(settings: Mail) -> Address:
    if settings.sender:
        return parse_address(settings.sender)
    if settings.admin:
        return Address("slurmcap", addr_spec=parse_address(settings.admin[0]).addr_spec)
    return Address("slurmcap", "slurmcap", socket.gethostname())


def _part(message: EmailMessage, subtype: str) -> EmailMessage:
    part = message.get_body((subtype,))
    assert isinstance(part, EmailMessage)
    return part


def _mailbox(address: Address) -> str:
    return formataddr((address.display_name, address.addr_spec))


def _set_subject(message: EmailMessage, subject: str) -> None:
    """With the older encoder, since the newer one adds and drops spaces where it folds."""
    del message["Subject"]
    message.set_raw("Subject", Header(_one_line(subject), header_name="Subject").encode(" "))


def _one_line(text: str) -> str:
    words = "".join(each if each.isprintable() else " " for each in text).split()
    # Python would decode `=?utf-8?q?=0A?=` into the line break that was just taken out.
    line = " ".join(words).replace("=?", "= ?")
    return line if len(line) <= _LONGEST_SUBJECT else line[: _LONGEST_SUBJECT - 1] + "…"
