"""Recurrent layers over padded batches, with one set of parameters for every back end."""

from qa_zoo.layers.recurrence.bidirectional import BiGRU, Encoded, Recurrence, set_backend

__all__ = ["BiGRU", "Encoded", "Recurrence", "set_backend"]
