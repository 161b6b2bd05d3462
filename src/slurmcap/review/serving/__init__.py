"""The pages of the serving commands."""
