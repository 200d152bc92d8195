"""Readers that rank passages."""
