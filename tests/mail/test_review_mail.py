"""`review --email` and `send`, on one real review."""

import json
import re
import shutil
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from html import unescape
from importlib.util import find_spec

import pytest
from histories import run_cli
from mail.rig import (
    ADMIN,
    CFO,
    DIRECTOR,
    MailServer,
    Received,
    assert_images_resolve,
    write_config,
)

from slurmcap import pipeline
from slurmcap.config import load_config
from slurmcap.pipeline import mailing
from slurmcap.quality.results import Check, Quality
from slurmcap.review.mail_body import render_body
from slurmcap.review.page import write_page
from slurmcap.warehouse.aliases import Aliases

BLOCKED = Quality("blocked", [Check("export", "Users", "failed", True, "It shows only one user")])


class Desk:
    """Runs commands. The review is not computed again, and a test may swap it for another."""

    def __init__(self, written, page):
        self.written, self.review, self.page = written, written.review, page

    def write_review(self, site, selection, out, **_):
        is_hidden = site.config.review.anonymize
        (out / "review.html").write_bytes(b"<p>Aliases" if is_hidden else self.page)
        (out / "review.json").write_text("{}")
        return replace(self.written, review=self.review)

    def __call__(self, *words, status=0):
        return run_cli(*words, status=status)


@pytest.fixture
def run(written, server, tmp_path, monkeypatch, without_pdf, drawing_once):
    desk = Desk(*written)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "review", desk.write_review)
    monkeypatch.setattr(mailing, "aliases_for", lambda *_: Aliases([]))
    write_config(tmp_path, server.port)
    return desk


def attachments(message):
    return {
        each.get_filename(): each.get_payload(decode=True) for each in message.iter_attachments()
    }


def test_the_mail_is_built_for_mail_clients(run, server):
    run("review", "--email")
    [got] = server.received
    mail, html = got.message, got.message.get_body(("html",)).get_content()
    assert got.recipients == [DIRECTOR, CFO]
    assert mail["Subject"].startswith(f"hopper capacity, 2025Q3: {run.written.memo.headline[:15]}")
    assert len(html.encode()) < 100_000
    assert_images_resolve(mail)
    assert not re.search(r"<style|<script|<link|<svg|var\(--|https?://|data:", html)
    assert attachments(mail) == {"capacity-review-2025Q3.html": run.page}
    assert not any(part.defects for part in mail.walk())
    assert got.raw.isascii()
    assert max(map(len, got.raw.splitlines())) <= 998


def test_the_body_says_all_that_the_pages_memo_says(written, tmp_path):
    remarks = {"notes": ["A <b>new</b> rack & more."], "exclusions": ["1 July 2025 (a <test>)"]}
    review, memo = replace(written[0].review, quality=BLOCKED), replace(written[0].memo, **remarks)
    page = replace(written[0], review=review, memo=memo)
    write_page(page, tmp_path)
    memo = re.search(r'(?s)<header id="memo".*?</header>', (tmp_path / "review.html").read_text())
    # Links lead into the page, and the legend is of no use without its picture.
    prose = re.sub(r'(?s)<a .*?</a>|<thead>.*?</thead>|<p class="legend">.*?</p>', "", memo[0])
    phrases = ["".join(unescape(each).split()) for each in re.split(r"<[^>]*>", prose)]
    assert "A<b>new</b>rack&more." in phrases

    body = render_body(page)
    for part in (body.text, unescape(re.sub(r"<[^>]*>", "", body.html))):
        assert [each for each in phrases if each not in "".join(part.split())] == []


def test_the_body_fits_a_phone(written, require):
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "Chromium")
    memo = written[0].memo
    promises = [replace(memo.promises[0], tier="a_tier_with_a_long_name_" * 4)] * 6
    body = render_body(replace(written[0], memo=replace(memo, promises=promises)))
    html = body.html
    for name, png in body.images.items():
        html = html.replace(f"cid:{name}", f"data:image/png;base64,{b64encode(png).decode()}")
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 320, "height": 640}, offline=True)
        page.set_content(html)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.evaluate("document.images[0].naturalWidth") > 640


def test_the_extra_adds_a_pdf(run, server, monkeypatch, require):
    require(find_spec("weasyprint"), "the pdf extra")
    monkeypatch.setattr("slurmcap.review.pdf.find_spec", find_spec)
    # The memo and the first section have every kind of element, and the rest takes seconds.
    run.page = run.page[: run.page.index(b"</section>", run.page.index(b'class="download"'))]
    run("review", "--email")
    assert attachments(server.inbox(CFO)[0])["capacity-review-2025Q3.pdf"].startswith(b"%PDF")


def test_a_quarter_goes_out_once_unless_told(run, server, tmp_path):
    first_page = run.page
    run("review", "--email")
    run.page = b"<p>Corrected"
    assert "already mailed" in run("review", "--email").stdout
    assert json.loads(run("send", "--json").stdout)["already_sent_to"] == [DIRECTOR, CFO]
    run("send", "--resend")
    run("review", "--email", "--resend")
    pages = [attachments(mail)["capacity-review-2025Q3.html"] for mail in server.inbox(DIRECTOR)]
    assert pages == [first_page, first_page, b"<p>Corrected"]
    earlier = tmp_path.glob("slurmcap-archive/reviews/hopper/2025Q3/earlier/*/review.eml")
    kept = Received([], next(earlier).read_bytes())
    assert attachments(kept.message)["capacity-review-2025Q3.html"] == first_page


def test_a_review_of_a_running_quarter_does_not_stand_for_the_finished_one(run, server):
    finished = run.review
    run.review = replace(finished, coverage=replace(finished.coverage, last_day=date(2999, 1, 1)))
    run("review", "--email")
    run.review = finished
    run("review", "--email")
    assert len(server.inbox(DIRECTOR)) == 2


def test_senders_at_the_same_moment_send_once(run, server, tmp_path):
    write_config(tmp_path, server.port, hold_for_approval=True)
    run("review", "--email")
    site = pipeline.Site(tmp_path / "db", load_config())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: mailing.send(site, None, None), range(4)))
    assert len(server.inbox(DIRECTOR)) == 1


def test_with_the_server_down_and_then_back_it_arrives_once(run, server):
    server.stop()
    assert "could not be reached" in run("review", "--email", status=1).stderr
    server.start()
    run("send")
    run("review", "--email")
    assert [each.recipients for each in server.received] == [[DIRECTOR, CFO]]


def test_a_refused_recipient_is_named_and_can_be_caught_up(run, server):
    server.replies[CFO] = ["550 No such user"]
    assert f"{CFO} was refused: 550 No such user" in run("review", "--email", status=1).stderr
    run("send")
    assert [each.recipients for each in server.received] == [[DIRECTOR], [CFO]]


def test_an_unconfirmed_mail_is_reported_and_not_repeated(run, server):
    server.replies["DATA"] = ["hang up"]
    assert "may not have it" in run("review", "--email", status=1).stderr
    assert "--resend" in run("send", status=1).stderr
    assert len(server.received) == 1


def test_a_blocked_review_is_for_the_admin_only(run, server):
    run.review = replace(run.review, quality=BLOCKED)
    run("review", "--email")
    run("review", "--email")
    assert "only one user" in run("send", status=1).stderr
    [got] = server.received
    assert got.recipients == [ADMIN]
    assert got.message["Subject"].startswith("[Blocked]")
    assert_images_resolve(got.message)

    run("send", "--force")
    for kind in ("plain", "html"):
        body = server.inbox(DIRECTOR)[0].get_body((kind,)).get_content()
        assert "Do not base a decision" in body
        assert "Only the admin" not in body


def test_a_blocked_review_without_an_admin_goes_nowhere(run, server, tmp_path):
    write_config(tmp_path, server.port, admin=[])
    run.review = replace(run.review, quality=BLOCKED)
    assert "admin only" in run("review", "--email", status=1).stderr
    assert server.received == []


def test_approval_releases_exactly_what_the_admin_last_saw(run, server, tmp_path):
    write_config(tmp_path, server.port, hold_for_approval=True)
    run("review", "--email")
    run.page = b"<p>Corrected"
    run("review", "--email")
    assert [each.recipients for each in server.received] == [[ADMIN], [ADMIN]]
    assert "Awaits approval" in (tmp_path / "slurmcap-archive/index.html").read_text()

    seen = server.inbox(ADMIN)[-1]
    notice = " ".join(seen.get_body(("plain",)).get_content().split())
    run(*re.search(r"`slurmcap (send[^`]*)`", notice)[1].split())
    [released] = server.inbox(DIRECTOR)
    assert seen["Subject"] == f"[For approval] {released['Subject']}"
    assert attachments(released) == attachments(seen) == {"capacity-review-2025Q3.html": run.page}


def pages(server, address):
    return [attachments(mail)["capacity-review-2025Q3.html"] for mail in server.inbox(address)]


def commands_in(mail):
    text = " ".join(mail.get_body(("plain",)).get_content().split())
    return [each.split() for each in re.findall(r"`slurmcap ([^`]*)`", text)]


@pytest.mark.parametrize("is_held", [False, True])
def test_a_new_recipient_never_gets_the_named_copy_under_anonymize(run, server, tmp_path, is_held):
    write_config(tmp_path, server.port, to=[DIRECTOR])
    run("review", "--email")
    write_config(tmp_path, server.port, hold_for_approval=is_held)
    run("review", "--email", "--anonymize")
    if is_held:
        assert (pages(server, ADMIN), pages(server, CFO)) == ([b"<p>Aliases"], [])
        run("send")
    assert (pages(server, DIRECTOR), pages(server, CFO)) == ([run.page], [b"<p>Aliases"])


def test_a_mailed_review_is_not_mailed_again_once_it_is_outdated(run, server, tmp_path):
    run("review", "--email")
    write_config(tmp_path, server.port, more="review.anonymize = true")
    assert "already mailed" in run("send").stdout
    assert "other settings" in run("send", "--resend", status=1).stderr
    write_config(tmp_path, server.port, more="review.anonymize = true", to=[ADMIN])
    run("send", status=1)
    assert len(server.received) == 1


def test_a_held_review_is_released_only_under_its_own_settings(run, server, tmp_path):
    def configure(more):
        write_config(tmp_path, server.port, more=more, hold_for_approval=True)

    configure("")
    run("review", "--email")
    for change in (
        'tiers = [{name = "all", target = "p95=1h"}]',
        'review.notes.2025Q3 = "A new rack."',
        "review.anonymize = true",
        'review.exclude = [{account = "a", reason = "tests"}]',
        "cost.gpu_hour = 1",
        'plan.rule_out = "spot"',
    ):
        configure(change)
        assert "other settings" in run("send", "--force", status=1).stderr
    assert server.inbox(DIRECTOR) == []
    configure('review.notes.2025Q4 = "Later."\nmachine.memory_gib = 1\nreadable_by = "group"')
    run("send", "--config", tmp_path / "slurmcap.toml")
    assert len(server.inbox(DIRECTOR)) == 1


def test_the_steps_in_the_mail_for_approval_work(run, server, tmp_path):
    write_config(tmp_path, server.port, hold_for_approval=True)
    run("review", "--email")
    approve, amend, reject = commands_in(server.inbox(ADMIN)[0])[:3]
    run(*reject)
    assert "was rejected" in run(*approve, status=1).stderr
    assert "Rejected" in (tmp_path / "slurmcap-archive/index.html").read_text()

    write_config(tmp_path, server.port, more="review.anonymize = true", hold_for_approval=True)
    run(*amend)
    assert server.inbox(DIRECTOR) == []
    run(*approve)
    assert pages(server, ADMIN) == [run.page, b"<p>Aliases"]
    assert pages(server, DIRECTOR) == [b"<p>Aliases"]
    assert "has been released" in run(*reject, status=1).stderr


def test_a_trial_is_no_delivery_and_undoes_none(run, server, tmp_path):
    with MailServer() as trial:
        for port in (trial.port, trial.port, server.port):
            write_config(tmp_path, port)
            run("review", "--email")
        write_config(tmp_path, trial.port)
        run("review", "--email", "--resend")
    write_config(tmp_path, server.port, host="localhost")
    assert "already mailed" in run("review", "--email").stdout
    assert "already mailed" in run("send").stdout
    assert (len(trial.inbox(DIRECTOR)), len(server.inbox(DIRECTOR))) == (2, 1)


def test_an_archive_that_kept_neither_settings_nor_servers(run, server, tmp_path):
    def as_format_3():
        path = tmp_path / "slurmcap-archive/reviews/hopper/2025Q3/delivery.json"
        record = json.loads(path.read_text())
        kept = "cluster period last_day is_interim headline blocking_problems edition written_at"
        record = {key: record[key] for key in (*kept.split(), "to", "admin")}
        for receipt in (*record["to"].values(), *record["admin"].values()):
            del receipt["server"]
        path.write_text(json.dumps(record))

    write_config(tmp_path, server.port, to=[DIRECTOR], hold_for_approval=True)
    run("review", "--email")
    as_format_3()
    assert "older slurmcap" in run("send", status=1).stderr
    run("review", "--email")
    run("send")
    as_format_3()
    with MailServer() as other:
        write_config(tmp_path, other.port, more="review.anonymize = true")
        run("send", status=1)
        write_config(tmp_path, other.port)
        run("send")
    assert [each.recipients for each in other.received] == [[CFO]]


def test_a_dry_run_writes_the_mail_and_nothing_else(run, server, tmp_path):
    run("review", "--email", "--dry-run")
    mail = Received([], (tmp_path / "review.eml").read_bytes()).message
    assert mail["To"] == f"{DIRECTOR}, {CFO}"
    assert_images_resolve(mail)
    assert server.received == []
    assert not (tmp_path / "slurmcap-archive").exists()
    assert "no review in the archive" in run("send", "--dry-run", status=1).stderr
    run("review", "--dry-run", status=2)


def test_a_cluster_name_stays_text(run, server, tmp_path):
    name = "../../x\r\nBcc: spy@example.org\n\n<script>"
    run("review", "--email")
    run.review = replace(run.review, cluster=name)
    run("review", "--email")
    plain, odd = server.received
    assert odd.recipients == plain.recipients
    assert odd.message.keys() == plain.message.keys()
    index = (tmp_path / "slurmcap-archive/index.html").read_text()
    assert "<script>" not in odd.message.get_body(("html",)).get_content() + index
    assert len(list(tmp_path.glob("slurmcap-archive/reviews/*/2025Q3/review.html"))) == 2
    for link in re.findall(r'<a href="([^"]+)"', index):
        assert (tmp_path / "slurmcap-archive" / link).is_file()
    assert "several clusters" in run("send", status=1).stderr


def test_damaged_receipts_stop_the_mail_rather_than_repeat_it(run, server, tmp_path):
    run("review", "--email")
    (tmp_path / "slurmcap-archive/reviews/hopper/2025Q3/delivery.json").write_text('{"clus')
    assert "damaged" in run("review", "--email", status=1).stderr
    assert len(server.received) == 1


@pytest.mark.parametrize(("keys", "words"), [({"to": []}, "nobody"), ({"user": "a"}, "password")])
def test_missing_settings_are_refused_before_the_work(run, server, tmp_path, keys, words):
    write_config(tmp_path, server.port, **keys)
    assert words in run("review", "--email", status=1).stderr
    assert not (tmp_path / "review.html").exists()
