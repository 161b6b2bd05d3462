"""The pipeline's steps as Prefect flows.

Prefect reads its settings when it is imported, so call `environment.prepare` before importing `steps`.
"""
