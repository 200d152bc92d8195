"""Readers that fill a blank with something that the passage mentions."""
