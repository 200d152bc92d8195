"""Benchmarks and reproduction runs. They are not part of the installed package."""
