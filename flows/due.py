"""`slurmcap schedule --once` as a Prefect flow. Run it with --help for the options."""

from slurmcap.cli.flows import due

if __name__ == "__main__":
    due()
