"""`slurmcap review` as a Prefect flow. Run it with --help for the options."""

from slurmcap.cli.flows import review

if __name__ == "__main__":
    review()
