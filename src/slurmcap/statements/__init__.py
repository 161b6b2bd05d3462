"""What each account used and is charged, and how that differs from what it has been told."""
