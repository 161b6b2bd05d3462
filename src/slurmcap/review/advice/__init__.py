"""Puts what `planning` found into the plan's figures and sentences. Start at `plan.write_plan`."""
