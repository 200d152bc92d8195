"""Readers that answer with a stretch of the passage."""
