"""The words of `slurmcap why`, for a ticket or for an alert."""
