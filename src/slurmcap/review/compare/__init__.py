"""Scenarios beside today, for `slurmcap compare` and for the review's section."""
