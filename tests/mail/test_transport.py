import smtplib
import ssl
import traceback

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from hypothesis import example, given
from hypothesis import strategies as st
from mail.rig import CFO, DIRECTOR, MailServer, Received, write_config

from slurmcap.config import load_config
from slurmcap.config.mail import Mail
from slurmcap.errors import SlurmcapError, TemporaryError
from slurmcap.mail import message
from slurmcap.mail.connection import read_password
from slurmcap.mail.servers import Server
from slurmcap.mail.smtp import Outgoing, Receipt, deliver

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")

PASSWORD = "correct horse"


def settings(folder, port, **mail):
    return load_config(write_config(folder, port, **mail)).mail


def post(mail, text="Hello"):
    receipts = dict.fromkeys(message.addresses(mail.to), Receipt())
    wire = message.addressed(message.plain_message("Hi", text), mail, mail.to)
    deliver(mail, [Outgoing(wire, receipts)])
    return {address: each.status for address, each in receipts.items()}


class SecureServer(MailServer):
    def __init__(self, folder, security, name="127.0.0.1", password=PASSWORD):
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        self.password, self.logins = password, []
        tls = {"starttls": "tls_context", "tls": "ssl_context"}.get(security)
        options = {tls: context} if tls else {}
        super().__init__(authenticator=self.check, auth_require_tls=False, **options)

    def check(self, server, session, envelope, mechanism, login):
        is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.logins.append((login.login.decode(), is_encrypted))
        if login.password.decode() == self.password:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 {login.password} is wrong")


@pytest.mark.parametrize("password", [PASSWORD, "pässwörd €"])
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_logs_in_under_encryption(tmp_path, monkeypatch, security, password):
    monkeypatch.setenv("SLURMCAP_SMTP_PASSWORD", password)
    with SecureServer(tmp_path, security, password=password) as server:
        post(settings(tmp_path, server.port, security=security, user="ana", ca_file="ca.pem"))
    assert server.logins == [("ana", True)]
    assert [each.recipients for each in server.received] == [[DIRECTOR, CFO]]


@pytest.mark.parametrize(
    ("offered", "asked", "name", "trust", "words"),
    [
        ("starttls", "starttls", "127.0.0.1", {}, "cannot be trusted"),
        ("tls", "tls", "127.0.0.1", {}, "cannot be trusted"),
        ("starttls", "starttls", "other.test", {"ca_file": "ca.pem"}, "cannot be trusted"),
        ("tls", "tls", "other.test", {"ca_file": "ca.pem"}, "cannot be trusted"),
        ("none", "starttls", "127.0.0.1", {"ca_file": "ca.pem"}, "does not offer STARTTLS"),
        ("none", "tls", "127.0.0.1", {"ca_file": "ca.pem"}, "did not answer in TLS"),
        ("tls", "tls", "127.0.0.1", {"ca_file": "missing.pem"}, "must name a certificate"),
    ],
)
def test_a_doubtful_server_gets_neither_password_nor_mail(
    tmp_path, monkeypatch, offered, asked, name, trust, words
):
    monkeypatch.setenv("SLURMCAP_SMTP_PASSWORD", PASSWORD)
    with SecureServer(tmp_path, offered, name) as server, pytest.raises(SlurmcapError, match=words):
        post(settings(tmp_path, server.port, security=asked, user="ana", **trust))
    assert server.logins == server.received == []


def test_a_refused_password_is_not_shown_even_if_the_server_quotes_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURMCAP_SMTP_PASSWORD", PASSWORD)
    server = SecureServer(tmp_path, "tls", password="another")
    with server, pytest.raises(SlurmcapError, match="refused the login of ana") as caught:
        post(settings(tmp_path, server.port, security="tls", user="ana", ca_file="ca.pem"))
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert not isinstance(caught.value, TemporaryError)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_password_file_as_editors_save_it(tmp_path, server, encoding, ending):
    (tmp_path / "secret").write_bytes((" pä ss" + ending).encode(encoding))
    mail = settings(tmp_path, server.port, user="ana", password_file="secret")
    assert read_password(mail) == " pä ss"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"host": "smtp.example.org", "security": "none", "user": "ana"}, "unencrypted"),
        ({"host": "localhost.example.org", "security": "none", "user": "ana"}, "unencrypted"),
        ({"password": PASSWORD}, "does not belong in the config"),
        ({"host": "smtp.example.org:587"}, "give the name alone"),
        ({"to": ["a@example.org, b@example.org"]}, "not one mail address"),
        ({"to": ["a@example.org\nBcc: b@example.org"]}, "not one mail address"),
        ({"from": "A\r\nBcc: b <a@example.org>"}, "not one mail address"),
        ({"hold_for_approval": True, "admin": []}, "needs an `admin`"),
        ({"form": "a@example.org"}, "Did you mean `from`"),
    ],
)
def test_settings_that_are_refused_on_reading(tmp_path, server, keys, words):
    with pytest.raises(SlurmcapError, match=words) as caught:
        settings(tmp_path, server.port, **keys)
    assert PASSWORD not in str(caught.value)


def test_a_refused_recipient_costs_the_others_nothing(tmp_path, server):
    server.replies[DIRECTOR] = ["550 No such user"]
    assert post(settings(tmp_path, server.port)) == {DIRECTOR: "refused", CFO: "sent"}
    assert [each.recipients for each in server.received] == [[CFO]]


def test_temporary_failures_are_retried_and_nobody_gets_two(tmp_path, server):
    server.replies = {DIRECTOR: ["450 Greylisted"] * 2, "DATA": ["451 Try later"]}
    assert post(settings(tmp_path, server.port)) == {DIRECTOR: "sent", CFO: "sent"}
    assert [each.recipients for each in server.received] == [[CFO], [DIRECTOR]]


def test_552_is_temporary_for_a_recipient_and_final_for_a_message(tmp_path, server):
    server.replies = {CFO: ["552 Too many recipients"]}
    assert post(settings(tmp_path, server.port)) == {DIRECTOR: "sent", CFO: "sent"}
    server.replies = {"DATA": ["552 Too large"]}
    assert post(settings(tmp_path, server.port)) == {DIRECTOR: "refused", CFO: "refused"}
    assert [each.recipients for each in server.received] == [[DIRECTOR], [CFO]]


def test_the_final_reply_is_given_ten_minutes(tmp_path, server, monkeypatch):
    waits, getreply = [], smtplib.SMTP.getreply

    def noting_the_wait(smtp):
        seconds, reply = smtp.sock.gettimeout(), getreply(smtp)
        waits.append((reply[1], seconds))
        return reply

    monkeypatch.setattr(smtplib.SMTP, "getreply", noting_the_wait)
    post(settings(tmp_path, server.port))
    assert dict(waits)[b"Queued"] == 600


@pytest.mark.parametrize(
    ("before", "now", "counts"),
    [
        ({"host": "mailpit", "port": 1025}, {"host": "smtp.example.org"}, False),
        ({"port": 1025}, {}, False),
        ({"host": "smtp.example.org"}, {"port": 1025}, False),
        ({"host": "smtp.example.org"}, {"host": "relay.example.org", "security": "tls"}, True),
        ({"host": "127.0.0.1", "port": 1025}, {"port": 1025}, True),
    ],
)
def test_which_receipts_count_after_the_server_has_changed(before, now, counts):
    receipt = Receipt("sent", server=Server.of(Mail(**before)))
    assert receipt.counts_for(Server.of(Mail(**now))) == counts


def test_a_server_that_comes_back_between_tries(tmp_path, monkeypatch, server):
    server.stop()
    with pytest.raises(TemporaryError, match="could not be reached"):
        post(settings(tmp_path, server.port))
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda seconds: server.start())
    post(settings(tmp_path, server.port))
    assert len(server.received) == 1


def test_a_lost_answer_is_not_taken_for_a_lost_mail(tmp_path, server):
    server.replies["DATA"] = ["hang up"]
    assert set(post(settings(tmp_path, server.port)).values()) == {"unconfirmed"}
    assert len(server.received) == 1


def test_text_and_names_arrive_as_written(tmp_path, server):
    text = ".\n..two dots\nFrom here\nGröße ≤ 5\n.\n"
    post(settings(tmp_path, server.port, to=['"Silva, Aña" <Ana@bücher.example>']), text)
    [got] = server.received
    assert got.recipients == ["Ana@xn--bcher-kva.example"]
    assert [each.display_name for each in got.message["To"].addresses] == ["Silva, Aña"]
    assert got.message.get_content().replace("\r\n", "\n") == text
    assert got.raw.isascii()


@given(st.text())
@example("x\r\nBcc: spy@example.org")
@example("x\nBcc: spy@example.org\n\nA new body")
@example("x\u2028Bcc: spy@example.org\x85X: y\x0bZ: z")
@example("=?utf-8?q?x=0D=0ABcc:_spy@example.org?=")
@example("é" * 500)
def test_no_subject_adds_a_header(subject):
    plain, odd = (Received([], message.plain_message(s, "Hi").as_bytes()) for s in ("x", subject))
    assert odd.message.keys() == plain.message.keys()
    assert odd.message.get_content() == "Hi\r\n"
    assert str(odd.message["Subject"]).isprintable()


@given(
    st.lists(st.sampled_from(["Größe", "1.5×", "tier,", "a", "wait;", "target" * 2]), max_size=15)
)
def test_a_subject_survives_folding(words):
    subject = " ".join(["Review:", *words])
    stored = message.parse(message.plain_message(subject, "Hi").as_bytes())
    assert Received([], stored.as_bytes()).message["Subject"] == subject
