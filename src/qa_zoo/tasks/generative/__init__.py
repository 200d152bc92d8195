"""Answers that are written a word at a time: summaries, questions, entailments and free-form answers."""
