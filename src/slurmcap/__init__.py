"""Turns a Slurm cluster's job history into a quarterly capacity review."""
