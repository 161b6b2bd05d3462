"""Charts and HTML. Every figure comes from the review; nothing is computed here."""
