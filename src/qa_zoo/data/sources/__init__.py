"""Data sets. A source turns its own formats into examples, and knows nothing of models."""
