import errno
import importlib
import os
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

MODULE = """
from slurmcap.cluster.jit import compiled

@compiled
def twice(number):
    return 2 * number
"""


def test_a_full_quota_does_not_stop_a_compiled_function(tmp_path, monkeypatch):
    refused = []

    def full(_, path):
        refused.append(path)
        raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    (tmp_path / "twofold.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    from twofold import twice

    assert twice(21) == 42
    assert refused


FILES = {
    "constants": "FACTOR = 2\ndef plain(): return 1\n",
    "tuples": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: int\n    b: int\n",
    "kernels": "from slurmcap.cluster.jit import kernel\nfrom constants import FACTOR\n"
    "from tuples import Pair\n@kernel\ndef scale(pair: Pair): return FACTOR * pair.a\n",
    "caller": "from slurmcap.cluster.jit import compiled\nfrom kernels import scale\n"
    "@compiled\ndef run(pair): return scale(pair)\n",
}


@pytest.mark.parametrize(
    ("old", "new", "compiles_again"),
    [
        ("return 1", "return 11", False),
        ("FACTOR = 2", "FACTOR = 3", True),
        ("FACTOR * pair.a", "FACTOR + pair.a", True),
        ("a: int\n    b: int", "b: int\n    a: int", True),
    ],
)
def test_only_an_edit_that_changes_compiled_code_starts_a_new_cache(
    tmp_path, monkeypatch, old, new, compiles_again
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = []
    for replacement in (old, new):
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, replacement))
        importlib.invalidate_caches()
        names.append(importlib.import_module("caller").run.__qualname__)
        for name in FILES:
            del sys.modules[name]
    assert (names[0] != names[1]) == compiles_again
