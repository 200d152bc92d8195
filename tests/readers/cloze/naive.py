"""One example, and the plain steps from which the cloze readers' equations are written out."""

import math

import pytest
import torch

from tests.helpers import batch_of, example

ONE = example("ada met bo , and bo met cy .", "then bo met ___ again", "bo")
WORDS, ASKED = ONE.context.split(), ["<begin>", *ONE.question.split(), "<end>"]


def embed(reader, words):
    return reader.embedder.table[reader.indexing.vocabulary.ids(words)]


def encode(encoder, vectors):
    return encoder.layer(vectors)[0]


def final(states):
    hidden = states.shape[1] // 2
    return torch.cat([states[-1, :hidden], states[0, hidden:]])


def ranking(reader, asked=ONE):
    return reader.answer([batch_of(reader, [asked])])[0].prediction.ranking


def check(reader, expected):
    assert ranking(reader) == pytest.approx(expected, abs=1e-5)
    assert reader.loss(batch_of(reader, [ONE]).inputs) == pytest.approx(-math.log(expected["bo"]), abs=1e-4)
