"""The pipeline's steps as Prefect flows.

Prefect reads its settings on import, so call `environment.prepare` before importing the rest.
"""
