"""Reads scenarios, writes their policies as Slurm lines, and prices them."""
