"""The whole review as one typed value, which is review.json, and what it found in words."""
