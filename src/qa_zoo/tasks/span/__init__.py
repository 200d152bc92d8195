"""Answering with a span of the passage."""
