"""The steps from a loaded history to each account's statement, and from there to its inbox."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from slurmcap import own_files
from slurmcap.config import Config
from slurmcap.errors import SlurmcapError
from slurmcap.mail import message
from slurmcap.mail.connection import read_password
from slurmcap.mail.once import send_once, shortfalls
from slurmcap.mail.statements import CSV, FINANCE, StatementArchive, addressees, file_stems
from slurmcap.phrases import listed
from slurmcap.pipeline.reviewing import validate
from slurmcap.pipeline.site import Runner, Site, call
from slurmcap.private_files import share
from slurmcap.quality.results import Quality
from slurmcap.quality.rules import rule_warnings
from slurmcap.review.statements import Writer, charges_csv, total, warnings
from slurmcap.statements.charges import Charges, Days, work_out_charges
from slurmcap.statements.details import read_statements
from slurmcap.units import counted
from slurmcap.warehouse.period import Selection, clusters
from slurmcap.warehouse.snapshot import Snapshot, take_snapshot


@dataclass(frozen=True)
class Written:
    charges: Charges
    files: dict[str, bytes]
    warnings: list[str]
    is_from_archive: bool


@dataclass
class Mailed:
    """By account. The mail to the finance office goes by the name of its file."""

    period: str
    is_dry_run: bool = False
    sent: list[str] = field(default_factory=list)
    already_sent: list[str] = field(default_factory=list)
    no_address: list[str] = field(default_factory=list)
    no_statement: list[str] = field(default_factory=list)  # though the config has an address
    failed: dict[str, str] = field(default_factory=dict)
    unconfirmed: dict[str, str] = field(default_factory=dict)  # by an earlier run

    def __str__(self) -> str:
        sent = counted(len(set(self.sent) - {CSV}), "statement")
        sent += ", and the charges to the finance office" * (CSV in self.sent)
        had = f" {len(self.already_sent):,} had been mailed already." * bool(self.already_sent)
        verb = "Sent nothing, and would mail" if self.is_dry_run else "Mailed"
        return f"{verb} {sent} ({self.period}).{had}"

    @property
    def doubts(self) -> list[str]:
        lines = [f"{name}: {text}" for name, text in self.unconfirmed.items()]
        return lines and [*lines, "If one did not arrive, mail it with --resend and its name."]

    def raise_failures(self) -> None:
        if self.failed:
            lines = [f"The statements ({self.period}) did not reach everyone."]
            lines += [f"{name}: {text}" for name, text in self.failed.items()]
            lines.append(
                "Check the addresses under [statements]. Another run sends to those who were "
                "refused or put off, and --resend NAME to those who may not have it."
            )
            raise SlurmcapError("\n".join(lines))


@dataclass(frozen=True)
class Outcome:
    period: str
    folder: Path
    total: str
    is_from_archive: bool
    warnings: list[str]
    mailed: Mailed | None

    @property
    def notes(self) -> list[str]:
        """All that the admin should hear, failures aside."""
        notes = [*self.warnings, *(self.mailed.doubts if self.mailed else ())]
        if self.mailed and self.mailed.no_address:
            notes.append(f"No address under [statements.to]: {', '.join(self.mailed.no_address)}.")
            if unused := ", ".join(self.mailed.no_statement):
                notes.append(f"An address, but no use in the period (or a misspelling): {unused}.")
        return notes


def statements(
    site: Site,
    selection: Selection,
    out: Path | None,
    *,
    email: bool = False,
    dry_run: bool = False,
    resend: Collection[str] = (),
    is_checked: bool = False,
    run: Runner = call,
    now: datetime | None = None,
) -> Outcome:
    """Writes a page for each account, and charges.csv. Only mailing them makes them final."""
    config, is_sending = with_names_or_aliases(site.config), email and not dry_run
    if email:
        require_statement_settings(config, is_dry_run=dry_run)
    site.progress("Selecting the period")
    selection = replace(selection, resource="both")  # whichever the config has the review cover
    with take_snapshot(site.db, config, selection) as data, ExitStack() as stack:
        archive = _archive(data)
        if is_sending:
            _require_over(data, now or datetime.now(UTC))
        if is_checked:
            _require_sound(run(validate, site, data))
        if is_sending:
            # From reading what was charged until this is: two runs would make one correction twice.
            stack.enter_context(archive.locked())
        written = run(write_statements, site, data, with_mail=email)
        charges, mailed = written.charges, None
        out = out or Path(f"statements-{charges.period.replace(' ', '-')}")
        files = {name: each for name, each in written.files.items() if not name.endswith(".eml")}
        if dry_run:
            mailed = _foreseen(site, archive, charges, resend)
            for each in addressees(charges, config):
                mail = message.parse(written.files[f"{each.stem}.eml"])
                files[f"{each.stem}.eml"] = message.addressed(mail, config.mail, each.mailboxes)
        notes = written.warnings + _copy(site, files, out)
        if is_sending:
            if not written.is_from_archive:
                archive.store(charges, written.files)
            mailed = run(mail_statements, site, charges, archive, resend)
    return Outcome(charges.period, out, total(charges), written.is_from_archive, notes, mailed)


def with_names_or_aliases(config: Config) -> Config:
    if (anonymize := config.statements.anonymize) is None:
        return config
    review = config.review.model_copy(update={"anonymize": anonymize})
    return config.model_copy(update={"review": review})


def require_statement_settings(config: Config, *, is_dry_run: bool = False) -> None:
    if with_names_or_aliases(config).review.anonymize:
        raise SlurmcapError(
            "Nobody can be charged under an alias, so anonymized statements are not mailed.\n"
            "Leave out --anonymize. If the config anonymizes the review, add anonymize = false "
            "under [statements]."
        )
    if is_dry_run:
        return
    if not (config.statements.to or config.statements.finance):
        raise SlurmcapError(
            "There is nobody to mail a statement to.\n"
            'Add ACCOUNT = ["name@example.org"] under [statements.to] in the config.'
        )
    read_password(config.mail)


def write_statements(site: Site, data: Snapshot, *, with_mail: bool) -> Written:
    """The period's statements as they were sent, or else from today's data and rates."""
    archive, is_anonymized = _archive(data), data.config.review.anonymize
    # What was sent is in real names.
    earlier = [] if is_anonymized else archive.all_sent()
    for sent in earlier:
        if sent.days == Days.of(data.period):
            return Written(sent, archive.files(sent), [], is_from_archive=True)

    site.progress("Adding up the charges")
    with data.open() as history:
        charges = work_out_charges(history, earlier)
        found = read_statements(history, charges)
        doubts = rule_warnings(history, "rates", "groups") + warnings(charges, found)
    site.progress("Writing the statements")
    writer, stems = Writer(charges, is_anonymized=is_anonymized), file_stems(charges.balances)
    files, period = {CSV: charges_csv(charges)}, charges.period.replace(" ", "-")
    for statement in found:
        stem = stems[statement.account]
        page = files[f"{stem}.html"] = writer.page(statement).encode()
        if with_mail:
            attached = {f"statement-{period}-{stem}.html": page}
            files[f"{stem}.eml"] = message.compose(writer.mail(statement), attached).as_bytes()
    if with_mail:
        mail = message.compose(writer.finance_mail(), {f"charges-{period}.csv": files[CSV]})
        files[f"{FINANCE}.eml"] = mail.as_bytes()
    return Written(charges, files, doubts, is_from_archive=False)


def mail_statements(
    site: Site,
    charges: Charges,
    archive: StatementArchive,
    resend: Collection[str] = (),
    only: Collection[str] | None = None,
) -> Mailed:
    """Mails archived statements to those who lack them. Call it under the archive's lock."""
    site.progress("Sending the statements")
    mailed = replace(_foreseen(site, archive, charges, resend), is_dry_run=False)
    mailed.sent = [name for name in mailed.sent if only is None or name in only]
    mailings = [
        (each.name, archive.mailing(charges, each, again=each.name in resend))
        for each in addressees(charges, site.config)
        if each.name in mailed.sent
    ]
    try:
        send_once(site.config.mail, [each for _, each in mailings])
    finally:
        site.share()
    for name, each in mailings:
        if failed := shortfalls(each.delivered.to):
            mailed.failed[name] = " ".join(failed.values())
            mailed.sent.remove(name)
    return mailed


def finish_mailing(
    site: Site, charges: Charges, archive: StatementArchive, *, is_latest: bool, run: Runner
) -> Mailed | None:
    """For the schedule. Neither a new address nor a new server gets every past period."""
    with archive.locked():
        foreseen = _foreseen(site, archive, charges, ())
        owed = foreseen.sent
        if owed and not is_latest:
            known = (each for each in addressees(charges, site.config) if each.name in owed)
            owed = [a.name for a in known if shortfalls(archive.mailing(charges, a).delivered.to)]
        if owed:
            return run(mail_statements, site, charges, archive, only=owed)
    return replace(foreseen, sent=[], is_dry_run=False) if foreseen.unconfirmed else None


def _foreseen(
    site: Site, archive: StatementArchive, charges: Charges, resend: Collection[str]
) -> Mailed:
    """What sending would do if nothing failed."""
    known, server = addressees(charges, site.config), archive.server
    if unknown := sorted(set(resend) - {each.name for each in known}):
        raise SlurmcapError(
            f"No statement of {charges.period} has an address and the name {listed(unknown)}.\n"
            f"Give --resend an account under [statements.to], or {CSV} for the finance office."
        )
    mailed = Mailed(charges.period, is_dry_run=True)
    mailed.no_address = [each for each in charges.balances if each not in site.config.statements.to]
    mailed.no_statement = sorted(site.config.statements.to.keys() - charges.balances.keys())
    for each in known:
        delivered = archive.mailing(charges, each).delivered
        if each.name in resend or delivered.lacking(each.mailboxes, server):
            mailed.sent.append(each.name)
            continue
        mailed.already_sent.append(each.name)
        if doubts := shortfalls(delivered.had_by(server)):
            mailed.unconfirmed[each.name] = " ".join(doubts.values())
    return mailed


def _archive(data: Snapshot) -> StatementArchive:
    with data.open() as history:
        known = [each.cluster for each in clusters(history.con)]
    return StatementArchive(data.config, data.real_cluster, known)


def _require_over(data: Snapshot, now: datetime) -> None:
    if now < data.period.to_at:
        first = data.period.first_day
        yesterday = now.astimezone(ZoneInfo(data.period.timezone)).date() - timedelta(days=1)
        raise SlurmcapError(
            f"The period ({data.period.label}) is not over, and a statement that has been sent "
            f"never changes.\nTo charge the days so far, give --from {first} --to {yesterday}. "
            "The whole period's statement will not charge them again."
        )


def _require_sound(quality: Quality) -> None:
    if problems := [each.problem or each.check for each in quality.failed if each.is_blocking]:
        raise SlurmcapError(
            f"The period's data failed a blocking check: {'; '.join(problems)}.\nCorrect it, or "
            "mail what there is with `slurmcap statements --email` and the period."
        )


def _copy(site: Site, files: dict[str, bytes], out: Path) -> list[str]:
    """Gives a warning if the folder is left with other statements, which the CSV lacks."""
    made = [] if out.exists() else [out]
    for name, content in files.items():
        with own_files.replacing(out / name) as draft:
            draft.write_bytes(content)
    # The names of the files are those of accounts.
    share(made, site.config.readable_by)
    site.share(*(out / name for name in files))
    others = [p.name for p in sorted(out.glob("*.html")) if p.name not in files]
    left = [name for name in others if own_files.kind_of(out / name) == "statement"]
    return [f"{out} still holds statements of another run: {listed(left)}."] if left else []
