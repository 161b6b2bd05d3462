"""The steps from a written review to the archive, and from there to people's inboxes."""

import hashlib
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from slurmcap.errors import SlurmcapError
from slurmcap.mail import message
from slurmcap.mail.archive import MAIL, Archive, Entry, file_name
from slurmcap.mail.connection import read_password
from slurmcap.mail.records import locked
from slurmcap.mail.release import Delivery, hold_of, recipients, rehearse, release, send_command
from slurmcap.pipeline.site import Runner, Site, call

if TYPE_CHECKING:
    from slurmcap.review.assembly import Review


def require_mail_settings(site: Site) -> None:
    """So that a long review is not followed by a refusal that could have come first."""
    recipients(site.config.mail, hold=None)
    read_password(site.config.mail)


def email(
    site: Site, review: "Review", out: Path, *, resend: bool = False, run: Runner = call
) -> Delivery:
    """Archives the review that was written to `out`, and mails it."""
    entry = run(archive_review, site, review, out, replace=resend)
    return run(mail_review, site, entry.place)


def preview(site: Site, review: "Review", out: Path) -> Delivery:
    """Writes the mail into `out`, and leaves the archive alone."""
    entry, mail, _ = _compose(site, review, out)
    return rehearse(mail, entry, site.config.mail, hold_of(entry, site.config.mail), out)


def archive_review(site: Site, review: "Review", out: Path, *, replace: bool = False) -> Entry:
    """Stores the review with its finished mail. One that has gone out stays, unless replaced."""
    archive = Archive(site.config.archive)
    entry, mail, files = _compose(site, review, out)
    with locked(archive.root, "reviews"):
        old = archive.find(entry.place)
        if old and old.is_out and not replace:
            return old
        archive.store(entry, files | {MAIL: mail.as_bytes()})
        if replace:
            entry.admin.clear()
            archive.save(entry)
        archive.write_index()
    return entry


def mail_review(site: Site, place: Path) -> Delivery:
    """Mails an archived review to the leadership, or to the admin if it is held back."""
    archive, settings = Archive(site.config.archive), site.config.mail
    site.progress("Sending the mail")
    with locked(archive.root, "reviews"):
        entry = archive.find(place)
        if not entry:
            raise SlurmcapError(f"{archive.root / place} is gone.\nWrite the review again.")
        return release(archive, entry, settings, hold_of(entry, settings))


def send(
    site: Site,
    period: str | None,
    cluster: str | None,
    *,
    resend: bool = False,
    force: bool = False,
    dry_run_into: Path | None = None,
) -> Delivery:
    """Releases an archived review to the leadership, exactly as it was stored."""
    archive, settings = Archive(site.config.archive), site.config.mail
    if dry_run_into:
        entry = _choose(archive, period, cluster)
        return rehearse(archive.mail(entry), entry, settings, None, dry_run_into)
    require_mail_settings(site)
    with locked(archive.root, "reviews"):
        entry = _choose(archive, period, cluster)
        if entry.state == "blocked" and not force:
            raise SlurmcapError(
                f"The review ({entry.title}) failed a blocking check, so it was not sent: "
                f"{'; '.join(entry.blocking_problems)}.\nCorrect the data and review again, or "
                f"send it under its warning with {send_command(entry, '--force')}."
            )
        if resend and entry.is_out:
            archive.keep_as_sent(entry)
            entry.to.clear()
        site.progress("Sending the mail")
        return release(archive, entry, settings, hold=None)


def _choose(archive: Archive, period: str | None, cluster: str | None) -> Entry:
    entries = archive.entries()
    if not entries:
        raise SlurmcapError(
            f"There is no review in the archive at {archive.root}.\n"
            "`slurmcap review --email` and `slurmcap schedule` put them there."
        )
    label = period and period.casefold()
    matches = [
        each
        for each in entries
        if label in (None, each.period.casefold()) and cluster in (None, each.cluster)
    ]
    if len({each.cluster for each in matches}) == 1:
        return matches[0]
    problem = "reviews of several clusters" if matches else "no such review"
    raise SlurmcapError(
        f"The archive has {problem}.\nChoose with --quarter and --cluster, from: "
        f"{'; '.join(each.title for each in matches or entries)}."
    )


def _compose(
    site: Site, review: "Review", out: Path
) -> tuple[Entry, EmailMessage, dict[str, bytes]]:
    from slurmcap.report.mail_body import render_body
    from slurmcap.report.pdf import to_pdf

    site.progress("Composing the mail")
    files = {name: (out / name).read_bytes() for name in ("review.html", "review.json")}
    if pdf := to_pdf(files["review.html"].decode()):
        files["review.pdf"] = pdf
    stem = "capacity-review-" + file_name(review.period.replace(" ", "-"))
    attached = {stem + Path(name).suffix: files[name] for name in files if name != "review.json"}
    body = render_body(review)

    now, coverage = datetime.now(UTC), review.coverage
    blocking = [
        check.problem or check.check for check in review.quality.failed if check.is_blocking
    ]
    entry = Entry(
        cluster=review.cluster,
        period=review.period,
        last_day=coverage.last_day,
        is_interim=coverage.last_day >= now.astimezone(ZoneInfo(coverage.timezone)).date(),
        headline=body.headline,
        blocking_problems=blocking,
        edition=hashlib.sha256("\n".join(blocking).encode() or files["review.html"]).hexdigest(),
        written_at=now,
    )
    return entry, message.compose(body, attached), files
