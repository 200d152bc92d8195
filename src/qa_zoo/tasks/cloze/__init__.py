"""Filling a blank, by pointing, choosing or completing."""
