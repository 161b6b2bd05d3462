"""The full reviews on paper, as two browsers print them."""

import base64
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import unicodedata
from collections import Counter

import pytest

# The words of each element that is to be printed, whether or not it is folded.
TEXTS = """all => all.map(element => {
    const walk = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), texts = [];
    while (walk.nextNode())
        if (!walk.currentNode.parentNode.closest('.download, .back, label'))
            texts.push(walk.currentNode.data);
    return texts.join(' ');
})"""


class Firefox:
    """Speaks Marionette, Firefox's own protocol, as Playwright drives only a build of its own."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.read()
        self.call("WebDriver:NewSession")

    def read(self):
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **arguments):
        message = json.dumps([0, 1, command, arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.read()
        assert error is None
        return result

    def pdf(self, url):
        self.call("WebDriver:Navigate", url=url)
        a4 = {"width": 21.0, "height": 29.7}
        return base64.b64decode(self.call("WebDriver:Print", page=a4, shrinkToFit=False)["value"])


@pytest.fixture(scope="module")
def firefox(require, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    # With port 0 it takes a free one, and writes its number in the profile.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 180) as connection:
                yield Firefox(connection)
        finally:
            # Some packages start it from a script, which would not pass the signal on.
            os.killpg(process.pid, signal.SIGTERM)


def words(text):
    return Counter(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


@pytest.mark.parametrize("printer", ["chromium", "firefox"])
def test_every_word_prints_whole_and_short_tables_stay_on_one_sheet(
    on_a_phone, printer, request, require
):
    require(shutil.which("pdftotext"), "pdftotext")
    page = on_a_phone
    if printer == "chromium":
        pdf = page.pdf(format="A4")
    else:
        pdf = request.getfixturevalue("firefox").pdf(page.url)
    text = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=pdf).decode()

    [everything] = map(words, page.eval_on_selector_all("body", TEXTS))
    assert everything.total() > 8000
    assert everything - words(text) == Counter()

    sheets = list(map(words, text.split("\f")))
    short = page.eval_on_selector_all("table:not(:has(tbody tr:nth-child(21)))", TEXTS)
    assert len(short) > 30
    assert [table for table in short if not any(words(table) <= each for each in sheets)] == []

    # Chromium would shrink every sheet to fit a table that is wider than the paper.
    page.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 800})
    page.emulate_media(media="print")
    too_wide = "all => all.filter(t => t.scrollWidth > t.clientWidth).map(t => t.innerText)"
    assert page.eval_on_selector_all(".table", too_wide) == []
