"""What `slurmcap why` knows of one job, user or account, and of the jobs that are stuck."""
