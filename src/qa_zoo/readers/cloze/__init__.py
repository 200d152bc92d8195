"""Readers that fill a blank or choose among candidates."""
