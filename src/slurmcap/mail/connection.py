"""Opens a session with the mail server: encrypted, verified and logged in, as the config says."""

import base64
import os
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from slurmcap.config.mail import Mail
from slurmcap.decoding import decode
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail.message import sender

PASSWORD_VARIABLE = "SLURMCAP_SMTP_PASSWORD"
TIMEOUT_SECONDS = 120


@contextmanager
def session(settings: Mail) -> Iterator[smtplib.SMTP]:
    """Whatever goes wrong with the server, in here too, comes out as a SlurmcapError."""
    password, context = read_password(settings), _tls_context(settings)
    try:
        with closing(_connect(settings, context)) as smtp:
            smtp.ehlo_or_helo_if_needed()
            if settings.chosen_security == "starttls":
                _start_tls(smtp, settings, context)
            if settings.user and password:
                _log_in(smtp, settings.user, password)
            yield smtp
            with suppress(OSError):
                smtp.quit()
    except OSError as error:
        # Not chained, since a server may quote the password in its refusal.
        raise _explain(error, settings) from None


def read_password(settings: Mail) -> str | None:
    if not settings.user:
        return None
    password = os.environ.get(PASSWORD_VARIABLE)
    if not password and settings.password_file:
        try:
            password = decode(settings.password_file.read_bytes()).strip("\n")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not text")
            raise SlurmcapError(
                f"{settings.password_file}: {cause}.\nCheck `password_file` under [mail]."
            ) from None
    if not password:
        raise SlurmcapError(
            f"There is no password for the mail user {settings.user}.\n"
            f"Set {PASSWORD_VARIABLE}, or put it in the `password_file` named under [mail]."
        )
    return password


def reply_text(code: int, reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return f"{code} {' '.join(text.split())[:300]}".rstrip(". ")


def _tls_context(settings: Mail) -> ssl.SSLContext | None:
    if settings.chosen_security == "none":
        return None
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SlurmcapError(
            f"{settings.ca_file}: {error.strerror}.\n`ca_file` must name a certificate in PEM form."
        ) from error


def _connect(settings: Mail, context: ssl.SSLContext | None) -> smtplib.SMTP:
    # Servers want a full name in the greeting, and smtplib would ask the DNS for one.
    own = socket.gethostname()
    place = (settings.host, settings.chosen_port, own if "." in own else sender(settings).domain)
    if settings.chosen_security == "tls":
        return smtplib.SMTP_SSL(*place, timeout=TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS)


def _start_tls(smtp: smtplib.SMTP, settings: Mail, context: ssl.SSLContext | None) -> None:
    if not smtp.has_extn("starttls"):
        raise SlurmcapError(
            f"{_server(settings)} does not offer STARTTLS, so nothing was sent.\n"
            'Check `port`. For a relay that has no encryption, set security = "none".'
        )
    smtp.starttls(context=context)
    smtp.ehlo()


def _log_in(smtp: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        smtp.login(user, password)
        return
    # smtplib can only send ASCII.
    secret = base64.b64encode(os.fsencode(f"\0{user}\0{password}")).decode()
    code, reply = smtp.docmd("AUTH", f"PLAIN {secret}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _server(settings: Mail) -> str:
    return f"The mail server {settings.host}:{settings.chosen_port}"


def _explain(error: OSError, settings: Mail) -> SlurmcapError:
    server = _server(settings)
    code = getattr(error, "smtp_code", 0)
    kind = TemporaryError if 400 <= code < 500 else SlurmcapError
    match error:
        case ssl.SSLCertVerificationError():
            return SlurmcapError(
                f"{server} has a certificate that cannot be trusted: "
                f"{error.verify_message.rstrip('.')}.\nGive `host` as the certificate has it. If "
                "the site has its own authority, name its certificate as `ca_file` under [mail]."
            )
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError):
            return SlurmcapError(
                f"{server} did not answer in TLS ({error.reason}).\n"
                'Port 465 usually takes security = "tls", and port 587 "starttls".'
            )
        case smtplib.SMTPAuthenticationError():
            return kind(
                f"{server} refused the login of {settings.user} ({code}).\n"
                "Check `user` under [mail], and the password."
            )
        case smtplib.SMTPResponseException():
            return kind(
                f"{server} refused the mail: {reply_text(code, error.smtp_error)}.\n"
                "Check `from`, `user` and `security` under [mail], or ask its postmaster."
            )
        case smtplib.SMTPException() if not isinstance(error, smtplib.SMTPServerDisconnected):
            return SlurmcapError(
                f"{server} offers no way to log in that slurmcap knows.\n"
                'Many offer one only with security = "starttls". A relay needs no `user`.'
            )
    return TemporaryError(
        f"{server} could not be reached: {error.strerror or error}.\n"
        "Check `host`, `port` and `security` under [mail], or try again later."
    )
