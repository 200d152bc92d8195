"""Recurrent layers over padded batches, with one set of parameters for every back end."""

from qa_zoo.layers.recurrence.bidirectional import BiGRU, BiLSTM, Encoded, Recurrence

__all__ = ["BiGRU", "BiLSTM", "Encoded", "Recurrence"]
