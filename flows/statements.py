"""`slurmcap statements` as a Prefect flow. Run it with --help for the options."""

from slurmcap.cli.flows import statements

if __name__ == "__main__":
    statements()
