"""The manual promises that DuckDB 1.4 can open the file, and read each view in it."""

import json
import subprocess
import sys
from pathlib import Path

from slurmcap.warehouse import views

OLDER = Path(sys.prefix) / "duckdb-1.4"
READ_EVERY_VIEW = """
import json, duckdb
con = duckdb.connect("slurmcap.duckdb", read_only=True)
con.execute("set TimeZone = 'UTC'")
names = con.execute("select view_name from duckdb_views() where not internal").fetchall()
rows = {n: sorted(con.execute(f"select t::varchar from {n} as t").fetchall()) for (n,) in names}
print(json.dumps([duckdb.__version__, rows]))
"""


def read(**environment):
    command = [sys.executable, "-c", READ_EVERY_VIEW]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_reads_the_same_rows_as_ours(cli, data, require):
    require(OLDER.is_dir(), "DuckDB 1.4, which `make test` installs")
    lab = data / "slurm-lab" / "25.11"
    exports = ("core_X_D.psv", "events_all.psv", "scontrol_node.txt", "scontrol_partition.txt")
    listings = ("assoc.psv", "qos.psv", "reservations.psv", "slurm.conf")
    files = [*(lab / "closed" / n for n in exports), *(lab / "config" / n for n in listings)]
    cli("ingest", *files, lab / "logs" / "slurmctld.log", "--timezone", "UTC")

    version, theirs = read(PYTHONPATH=str(OLDER))
    assert version.startswith("1.4.")
    assert theirs.keys() == views.stored() & views.catalog().keys()
    assert len(theirs["attempts"]) == 299
    assert theirs == read()[1]
