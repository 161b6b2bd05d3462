"""Step 1: how much work is coming."""
