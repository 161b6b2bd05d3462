"""What would happen if: fitted replays, their backtests, and the plan."""
