"""The review as people read it: its sections, and the page, JSON and mail that hold them."""
