"""One table gives the page its words, and a spreadsheet its numbers."""

import csv
import io
import math
import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from histories import HOUR, job, opened

from slurmcap.review import section, table
from slurmcap.review.table import CHANGE, RATIO, SECONDS, SHARE, Column, Table
from slurmcap.review.templates import environment

COLUMNS = [
    Column("Wait", "wait", SECONDS),
    Column("Over the observed", "ratio", RATIO, is_in_brackets=True),
    Column("Share", "share", SHARE),
    Column("Growth", "growth", CHANGE),
]


def waits():
    rows = {
        "R&D <lab>": SimpleNamespace(wait=8220.0, ratio=0.95, share=0.29, growth=0.21),
        "=1+1": SimpleNamespace(wait=math.inf, ratio=None, share=0.71, growth=-0.05),
    }
    total = SimpleNamespace(wait=8220.0, ratio=None, share=1, growth=None)
    return Table("waits", "Account", COLUMNS).add_each(rows).add("All", total, is_sum=True)


def test_the_page_has_words():
    html = str(environment().get_template("parts.html.j2").module.table(waits()))
    cells = [re.sub("<[^>]*>", "", cell) for cell in re.findall("<t[dh][ >].*?</t[dh]>", html)]
    assert cells[4:8] == ["R&amp;D &lt;lab&gt;", "2 h 17 min (0.95×)", "29%", "+21%"]
    assert 'download="waits.csv"' in html


def test_the_download_has_numbers_that_can_be_summed():
    assert list(csv.reader(io.StringIO(waits().as_csv()))) == [
        ["Account", "Wait (seconds)", "Over the observed (times)", "Share (%)", "Growth (%)"],
        ["R&D <lab>", "8220", "0.95", "29", "21"],
        ["'=1+1", "", "", "71", "-5"],
    ]


def test_the_manuals_example_of_a_section_works(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    [code] = re.findall(r"(?s)```py\n(.*?)```", page)
    names = vars(section) | vars(table) | {"dataclass": dataclass, "History": None, "Review": None}
    exec(code, names)
    jobs = [job(n, n * HOUR, user=f"u{n}", account="ab"[n > 2]) for n in (1, 2, 3)]
    with opened(tmp_path, jobs) as history:
        built = names["build"](history, None)
    assert built.finding.headline == "2 accounts ran jobs"
    assert built.json == {"users": [{"Account": "a", "Users": 2}, {"Account": "b", "Users": 1}]}
