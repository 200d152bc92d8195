"""Answering from several passages, with supporting facts."""
