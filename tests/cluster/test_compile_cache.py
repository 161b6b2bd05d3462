import errno
import os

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
    (tmp_path / "doubling.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    from doubling import twice

    assert twice(21) == 42
    assert refused
