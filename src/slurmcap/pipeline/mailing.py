"""The steps from a written review to the archive, and from there to people's inboxes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from slurmcap.errors import SlurmcapError
from slurmcap.mail import message
from slurmcap.mail.archive import MAIL, Archive, Entry, file_name
from slurmcap.mail.connection import read_password
from slurmcap.mail.release import (
    Delivery,
    everyone_has_it,
    hold_of,
    lacking,
    recipients,
    rehearse,
    release,
    review_command,
    send_command,
)
from slurmcap.mail.servers import Server
from slurmcap.pipeline.settings_digest import settings_digest
from slurmcap.pipeline.site import Runner, Site, call
from slurmcap.warehouse.history import aliases_for

if TYPE_CHECKING:
    from slurmcap.review.page import Page


def require_mail_settings(site: Site) -> None:
    """So that a long review is not followed by a refusal that could have come first."""
    recipients(site.config.mail, hold=None)
    read_password(site.config.mail)


def email(
    site: Site, page: "Page", out: Path, *, resend: bool = False, run: Runner = call
) -> Delivery:
    """Archives the review that was written to `out`, and mails it."""
    entry = run(archive_review, site, page, out, replace=resend)
    return run(mail_review, site, entry)


def preview(site: Site, page: "Page", out: Path) -> Delivery:
    """Writes the mail into `out`, and leaves the archive alone."""
    entry, mail, _ = _compose(site, page, out)
    return rehearse(mail, entry, site.config.mail, hold_of(entry, site.config.mail), out)


def archive_review(site: Site, page: "Page", out: Path, *, replace: bool = False) -> Entry:
    """Stores the review with its finished mail.

    One that has gone out stays, unless it is to be replaced, or is outdated and someone lacks it.
    """
    archive, settings = Archive(site.config.archive), site.config.mail
    server = Server.of(settings)
    entry, mail, files = _compose(site, page, out)
    with archive.locked():
        old = archive.find(entry.place)
        if old and old.had_by(server) and not replace:
            is_fit = old.is_released(server) and not is_outdated(site, old)
            if is_fit or not lacking(old, settings):
                return old
        archive.store(entry, files | {MAIL: mail.as_bytes()})
        if replace:
            entry.admin.clear()
            entry.forget_deliveries(server)
            archive.save(entry)
        archive.write_index()
    site.share()
    return entry


def is_outdated(site: Site, entry: Entry) -> bool:
    return entry.is_outdated(_digest(site, entry.period), site.config.review.anonymize)


def _digest(site: Site, period: str) -> str:
    return settings_digest(site.saved_config or site.config, period)


def _require_fit_to_mail(site: Site, entry: Entry) -> None:
    if entry.is_rejected:
        cause = "was rejected"
    elif not is_outdated(site, entry):
        return
    elif entry.settings_digest:
        cause = "was written under other settings than the config has now"
    else:
        cause = "was archived by an older slurmcap, which kept no record of its settings"
    raise SlurmcapError(
        f"The review ({entry.title}) {cause}, so it was not sent.\n"
        f"Write it again with {review_command(entry)}."
    )


def mail_review(site: Site, archived: Entry) -> Delivery:
    """Mails an archived review to the leadership, or to the admin if it is held back."""
    archive, settings = Archive(site.config.archive), site.config.mail
    site.progress("Sending the mail")
    with _changing(site, archive):
        entry = archive.find(archived.place)
        if not entry:
            raise SlurmcapError(
                f"The review ({archived.title}) is gone from {archive.root}.\nWrite it again."
            )
        if not everyone_has_it(entry, settings):
            _require_fit_to_mail(site, entry)
        elif not entry.is_released(Server.of(settings)):
            # They have an earlier copy, and this one is not approved by that.
            return Delivery(entry.title, None, already_sent_to=message.addresses(settings.to))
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
        _require_fit_to_mail(site, entry)
        return rehearse(archive.mail(entry), entry, settings, None, dry_run_into)
    require_mail_settings(site)
    with _changing(site, archive):
        entry = _choose(archive, period, cluster)
        if resend or lacking(entry, settings):
            _require_fit_to_mail(site, entry)
        if hold_of(entry, settings) == "blocked" and not force:
            raise SlurmcapError(
                f"The review ({entry.title}) failed a blocking check, so it was not sent: "
                f"{'; '.join(entry.blocking_problems)}.\nCorrect the data and review again, or "
                f"send it under its warning with {send_command(entry, '--force')}."
            )
        if resend:
            if entry.is_out:
                archive.keep_as_sent(entry)
            entry.forget_deliveries(Server.of(settings))
        site.progress("Sending the mail")
        return release(archive, entry, settings, hold=None)


def reject(site: Site, period: str | None, cluster: str | None) -> Entry:
    """Keeps a held review from everyone, until the admin writes it again."""
    archive = Archive(site.config.archive)
    with _changing(site, archive):
        entry = _choose(archive, period, cluster)
        if entry.is_released(Server.of(site.config.mail)):
            raise SlurmcapError(
                f"The review ({entry.title}) has been released, so it cannot be rejected.\n"
                f"To follow it with a corrected one, run {review_command(entry)} with --resend."
            )
        entry.is_rejected = True
        archive.save(entry)
        archive.write_index()
    return entry


@contextmanager
def _changing(site: Site, archive: Archive) -> Iterator[None]:
    with archive.locked():
        try:
            yield
        finally:
            site.share()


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
        if label in (None, each.period.casefold())
        and cluster in (None, each.cluster, each.cluster_alias)
    ]
    if len({each.cluster for each in matches}) == 1:
        return matches[0]
    problem = "reviews of several clusters" if matches else "no such review"
    raise SlurmcapError(
        f"The archive has {problem}.\nChoose with --quarter and --cluster, from: "
        f"{'; '.join(each.title for each in matches or entries)}."
    )


def _compose(site: Site, page: "Page", out: Path) -> tuple[Entry, EmailMessage, dict[str, bytes]]:
    from slurmcap.review.mail_body import render_body
    from slurmcap.review.pdf import to_pdf

    site.progress("Composing the mail")
    review = page.review
    files = {name: (out / name).read_bytes() for name in ("review.html", "review.json")}
    if pdf := to_pdf(files["review.html"].decode()):
        files["review.pdf"] = pdf
    stem = "capacity-review-" + file_name(review.period.replace(" ", "-"))
    attached = {stem + Path(name).suffix: files[name] for name in files if name != "review.json"}
    body = render_body(page)

    now, coverage = datetime.now(UTC), review.coverage
    blocking = [
        check.problem or check.check for check in review.quality.failed if check.is_blocking
    ]
    digest, is_anonymized = _digest(site, review.period), site.config.review.anonymize
    shown = "\n".join(blocking).encode() or files["review.html"]
    # It is filed under the real name, so that `anonymize` cannot make it go out twice.
    cluster = (
        aliases_for(site.db, site.config).real(review.cluster) if is_anonymized else review.cluster
    )
    entry = Entry(
        cluster=cluster,
        cluster_alias=None if cluster == review.cluster else review.cluster,
        period=review.period,
        last_day=coverage.last_day,
        is_interim=coverage.last_day >= now.astimezone(ZoneInfo(coverage.timezone)).date(),
        headline=body.headline,
        blocking_problems=blocking,
        edition=hashlib.sha256(shown + digest.encode()).hexdigest(),
        written_at=now,
        settings_digest=digest,
        is_anonymized=is_anonymized,
    )
    return entry, message.compose(body, attached), files
