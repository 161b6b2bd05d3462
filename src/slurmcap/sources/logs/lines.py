"""Splits a log's line into its times and its message, whatever wrote it."""

import polars as pl

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_ISO = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_TIME}(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_YEARLESS = rf"{_MONTH} +[0-9]{{1,2}} {_TIME}"
# After the time of LogTimeFormat=thread_id: the process, and the thread's name and address.
_THREAD = r" *[0-9]+ [ -~]{0,20}? 0x[0-9a-f]+"

# What syslog, journalctl or a container's runtime puts in front of the line that Slurm wrote.
_OUTER_TIMES = (
    _ISO,  # rsyslog, journalctl -o short-iso, docker logs -t
    _YEARLESS,  # syslog, journalctl
    rf"[A-Z][a-z]{{2}} {_ISO} (?:[A-Z]+|[+-][0-9]+)",  # journalctl -o short-full
    r"[0-9]{10}\.[0-9]{6}",  # journalctl -o short-unix
)
_SOURCES = (
    r"(?:[!-~]+ )?slurmctld(?:\.service)?(?:\[[0-9]+\])?:",
    r"[!-~]+ slurmctld [0-9-]+ - (?:-|\[[^\]]*\])",  # RFC 5424
    r"std(?:out|err) [FP]",  # Kubernetes
    rf"{_THREAD}:",  # Slurm's standard error
)
_FILE_NAME = r"[a-zA-Z0-9_./-]*\.log[a-z0-9.-]*:"  # from grep
_PRIORITY = r"<[0-9]+>(?:1 )?"
_TICKS = r"\[[0-9. <>]+\]"  # LogTimeFormat=clock, journalctl -o short-monotonic
_COLOUR = r"\x1b\[[0-9;:]*[mK]"  # from journalctl or grep, through a terminal
_PREFIX = (
    rf"^ *(?:{_FILE_NAME})?(?:{_PRIORITY})?"
    rf"(?:(?P<outer>{'|'.join(_OUTER_TIMES)}) +|{_TICKS} +)?"
    rf"(?:(?:{'|'.join(_SOURCES)}) +)?(?:slurmctld: )?"
    rf"(?:\[?(?P<own>{_ISO}|{_YEARLESS})(?:{_THREAD})? *[\]:]\s*)?(?:slurmctld: )?"
)


def split(lines: pl.DataFrame) -> pl.DataFrame:
    """Adds `message`, and the times as written: Slurm's `own`, and the `outer` one of syslog."""
    plain = pl.col("plain")
    text = pl.col("text").str.replace_all(_COLOUR, "").str.replace_all("\u00a0", " ", literal=True)
    lines = lines.with_columns(plain=text)
    if lines["text"].str.starts_with("{").any():
        lines = lines.with_columns(plain=pl.coalesce(_from_json(plain), plain))
    return (
        lines.with_columns(
            times=plain.str.extract_groups(_PREFIX),
            message=plain.str.replace(_PREFIX, "").str.strip_chars(),
        )
        .unnest("times")
        .drop("plain")
    )


def _from_json(text: pl.Expr) -> pl.Expr:
    """A line of journalctl -o json, or of Slurm's or Docker's JSON log, as syslog would have it."""

    def field(name: str) -> pl.Expr:
        return text.str.json_path_match(f"$.{name}")

    seconds = field("__REALTIME_TIMESTAMP").str.replace(r"([0-9]{6})$", ".$1")
    program = field("SYSLOG_IDENTIFIER").fill_null("slurmctld")
    return pl.coalesce(
        pl.format("{} {}[0]: {}", seconds, program, field("MESSAGE")),
        pl.format("{} {}", field("time"), field("log")),
    )
