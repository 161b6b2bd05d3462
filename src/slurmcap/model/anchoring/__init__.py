"""Predicts the waits of jobs that the model has not seen, from how earlier jobs really waited.

No simulator knows a site's hand-made rules, and its error on one site is steady. So replays only
say how crowded the cluster is as each job arrives, and the record says what that has meant here.
"""
