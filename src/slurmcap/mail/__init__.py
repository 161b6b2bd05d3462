"""Archives reviews, and delivers them and the admin's alerts."""
