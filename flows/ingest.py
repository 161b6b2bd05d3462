"""`slurmcap ingest` as a Prefect flow. Run it with --help for the options."""

from slurmcap.cli.flows import ingest

if __name__ == "__main__":
    ingest()
