"""Scenarios as a site writes them: what they change, what they cost, and how they fare."""
