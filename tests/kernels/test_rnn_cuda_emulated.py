"""The kernels' arithmetic, addressing and grids, on the emulated card."""

import pytest
import torch

from qa_zoo.layers.recurrence import BiGRU, BiLSTM
from tests.kernels.oracle import compare_with_stock


@pytest.fixture(autouse=True)
def _use_cuda_kernels(card, monkeypatch):
    from qa_zoo.kernels.rnn_cuda import launch

    def kernels(self, device, dtype):
        return launch.kernels(self.cell, launch.choose(self.cell, dtype, self.layer.hidden_size))

    for kind in (BiGRU, BiLSTM):
        monkeypatch.setattr(kind, "kernels", kernels)


def ragged(batch):
    return [(3 + i) % 4 for i in range(batch)]


@pytest.mark.parametrize(
    ("kind", "hidden", "lengths", "dtype"),
    [
        ("gru", 25, [4, 0, 1, 6], torch.float32),
        ("gru", 80, [3], torch.float32),
        ("gru", 128, [2, 5], torch.bfloat16),
        ("gru", 129, [4, 0, 1, 6], torch.float16),
        ("gru", 160, [0] * 16 + [2], torch.float16),
        ("gru", 256, [5, 2], torch.bfloat16),
        ("gru", 300, [3], torch.float16),
        ("lstm", 25, [4, 0, 1, 6], torch.float32),
        ("lstm", 64, [2, 5], torch.bfloat16),
        ("lstm", 65, [4, 0, 1, 6], torch.float16),
        ("lstm", 128, [0] * 16 + [2], torch.float16),
        ("lstm", 256, [5, 2], torch.bfloat16),
        ("separate", 25, [3, 0, 1], torch.float32),
    ],
)
def test_states_and_gradients_match_stock(card, kind, hidden, lengths, dtype):
    compare_with_stock(kind, hidden, lengths, dtype)
    assert card.grids


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "gates"), [("gru", 3), ("lstm", 4)])
@pytest.mark.parametrize(
    ("multiprocessors", "kib_per_gate", "batch", "slices", "jobs"),
    [
        pytest.param(20, 32, 20, 5, [4], id="short tiles"),
        pytest.param(10, 32, 20, 5, [2], id="a tall tile"),
        pytest.param(17, 32, 40, 5, [3, 1], id="tall tiles in two launches"),
        pytest.param(10, 31, 20, 5, [2, 2], id="no room for tall tiles"),
        pytest.param(5, 32, 3, 5, [1, 1], id="one direction at a time"),
        pytest.param(18, 23, 3, 9, [2], id="no room for broad slices"),
    ],
)
def test_wide_grid_fits_the_card(card, kind, gates, multiprocessors, kib_per_gate, batch, slices, jobs):
    card.multi_processor_count, card.shared_memory_per_block_optin = multiprocessors, gates * kib_per_gate * 1024
    compare_with_stock(kind, 140, ragged(batch), torch.float16)
    assert card.grids == [(slices, count) for count in jobs] * 2
