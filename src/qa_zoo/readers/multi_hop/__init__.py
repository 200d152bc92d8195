"""Readers that answer from several passages, and name their supporting facts. S counts sentences."""
