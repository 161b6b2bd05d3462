"""What happened: the views in sql/, read into typed results and judged."""
