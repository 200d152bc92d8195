"""Recurrent layers over padded batches, with one set of parameters for every back end."""

from qa_zoo.layers.recurrence.bidirectional import Backend, BiGRU, Encoded, Recurrence, set_backend

__all__ = ["Backend", "BiGRU", "Encoded", "Recurrence", "set_backend"]
