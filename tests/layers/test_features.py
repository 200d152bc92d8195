import pytest

from qa_zoo.layers.features import word_features
from tests.helpers import batch_of, example, reader_for
from tests.readers.cloze.naive import ONE, WORDS


def test_word_features():
    batch = batch_of(reader_for([example("x", "___")], "model=attention_sum"), [ONE]).inputs  # Every word is unseen.
    features = word_features(batch.passage, batch.question, batch.blank)[0, :9].T.tolist()
    assert features[0] == [0, 1, 1, 0, 0, 1, 1, 0, 0]
    assert features[1] == pytest.approx([WORDS.count(word) / 9 for word in WORDS])
    assert features[2] == pytest.approx([WORDS.index(word) / 9 for word in WORDS])
    assert features[3] == [0, 0, 0.5, 0, 0, 0, 0, 1, 0]
