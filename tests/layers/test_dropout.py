import pytest
import torch

from qa_zoo.layers.dropout import Dropout, SequenceDropout


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.3), torch.ones(401, 499)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert not dropped.equal(dropout(ones))
    assert dropout.eval()(ones).equal(ones)


def test_sequence_dropout_drops_the_same_units_at_every_token():
    torch.manual_seed(0)
    dropped = SequenceDropout(0.5)(torch.ones(2, 5, 64))
    assert dropped.unique().tolist() == [0, 2]
    assert (dropped == dropped[:, :1]).all()
    assert not dropped[0].equal(dropped[1])
