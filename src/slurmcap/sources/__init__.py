"""One reader for each format: a file in, typed frames and rejected rows out."""

from slurmcap.sources.formats import read
from slurmcap.sources.source import UnrecognisedFile

__all__ = ["UnrecognisedFile", "read"]
