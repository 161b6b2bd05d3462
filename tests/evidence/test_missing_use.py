"""Use that an export leaves out, although it has jobs of every partition."""

from evidence.test_gaps import MAIN, NODES, missing
from histories import HOUR, job, write_export


def test_an_export_of_some_accounts_retires_nothing(tmp_path):
    (tmp_path / "slurm.conf").write_text(NODES + MAIN)
    jobs = write_export(tmp_path / "jobs.psv", [job(3 * n, n * HOUR) for n in range(1, 50)])
    found = missing(tmp_path, [jobs, tmp_path / "slurm.conf"])
    assert [(gap.kind, gap.overturns) for gap in found.gaps] == [("missing_jobs", ("retire",))]


def test_a_month_exported_without_sizes_gives_no_advice(tmp_path):
    """Those of a partition that has no GPU job do not count."""
    jobs = [job(n, n * HOUR, partition="cpu" if n > 50 else "gpu") for n in range(1, 61)]
    whole = write_export(tmp_path / "whole.psv", jobs[:30])
    bare = write_export(tmp_path / "bare.psv", jobs[30:])
    bare.write_text("".join(f"{line.rsplit('|', 3)[0]}\n" for line in bare.read_text().split()))
    found = missing(tmp_path, [whole, bare], capacity={None: 8})
    assert [(gap.kind, gap.jobs) for gap in found.overturns("advice")] == [("unsized_jobs", 20)]
