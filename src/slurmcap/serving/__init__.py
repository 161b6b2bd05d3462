"""Capacity for inference endpoints, where a person waits on each request."""
