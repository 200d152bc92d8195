"""Ranking passages."""
