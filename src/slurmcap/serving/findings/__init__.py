"""States what each serving command found, for the terminal and for its page."""
