"""From a fitted model to advice. `planner.make_plan` has the four steps, in order."""
