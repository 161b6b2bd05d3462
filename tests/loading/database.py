"""A database that is filled by the real load and read through the real views."""

import hashlib
import json
from contextlib import contextmanager

from slurmcap import pipeline
from slurmcap.config import Config, Machine
from slurmcap.warehouse import settings, views
from slurmcap.warehouse.history import attach_history
from slurmcap.warehouse.period import Selection

CONFIG = Config(timezone="UTC", machine=Machine(threads=1))


def truth(lab, snapshot):
    return json.loads((lab / "truth.json").read_text())["snapshots"][snapshot]


class Database:
    def __init__(self, path):
        self.path = path

    def ingest(self, *files, timezone="UTC", **options):
        """Each file is a path, or the text of one."""
        paths = [self._save(file) if isinstance(file, str) else file for file in files]
        site = pipeline.Site(self.path, CONFIG)
        return pipeline.ingest(site, paths, timezone=timezone, **options)

    def _save(self, text):
        path = self.path.with_name(hashlib.sha256(text.encode()).hexdigest()[:8])
        path.write_text(text)
        return path

    @contextmanager
    def _open(self, queries):
        with attach_history(self.path, CONFIG) as con:
            settings.apply_rules(con, CONFIG, Selection())
            named = views.catalog().keys() & " ".join(queries).split()
            views.create_views(con, views.needed_by(named) - {"attempts", "coverage"})
            yield con

    def each(self, *queries):
        with self._open(queries) as con:
            return [con.execute(query).fetchall() for query in queries]

    def rows(self, query):
        return self.each(query)[0]

    def dicts(self, query):
        """As `slurmcap sql --format json` would print them, less the nulls."""
        with self._open([query]) as con:
            result = con.sql(query)
            rows = [zip(result.columns, row, strict=True) for row in result.fetchall()]
        return [{name: value for name, value in row if value is not None} for row in rows]

    def history(self):
        return self.each(
            *(f"from {view} order by all" for view in ("attempts", "jobs", "coverage"))
        )
