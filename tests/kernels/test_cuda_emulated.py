"""The kernels' arithmetic, addressing and grids, on the emulated card."""

import pytest
import torch

from qa_zoo.layers.recurrence import BiGRU


@pytest.fixture(autouse=True)
def _use_cuda_kernels(card, monkeypatch):
    from qa_zoo.layers.recurrence.cuda import launch

    def kernels(self, device, dtype):
        return launch.kernels(launch.choose(dtype, self.layer.hidden_size))

    monkeypatch.setattr(BiGRU, "kernels", kernels)


def ragged(batch):
    return [(3 + i) % 4 for i in range(batch)]


@pytest.mark.parametrize(
    ("hidden", "lengths", "dtype"),
    [
        (25, [4, 0, 1, 6], torch.float32),
        (80, [3], torch.float32),
        (128, [2, 5], torch.bfloat16),
        (129, [4, 0, 1, 6], torch.float16),
        (160, [0] * 16 + [2], torch.float16),
        (256, [5, 2], torch.bfloat16),
        (300, [3], torch.float16),
    ],
)
def test_states_and_gradients_match_stock(card, compare_with_stock, hidden, lengths, dtype):
    compare_with_stock(hidden, lengths, dtype)
    assert card.grids


@pytest.mark.parametrize(
    ("multiprocessors", "shared_kib", "batch", "jobs"),
    [
        pytest.param(20, 227, 20, [4], id="short tiles"),
        pytest.param(10, 227, 20, [2], id="a tall tile"),
        pytest.param(17, 227, 40, [3, 1], id="tall tiles in two launches"),
        pytest.param(10, 64, 20, [2, 2], id="no room for tall tiles"),
        pytest.param(5, 227, 3, [1, 1], id="one direction at a time"),
    ],
)
def test_wide_grid_fits_the_card(card, compare_with_stock, multiprocessors, shared_kib, batch, jobs):
    card.multi_processor_count, card.shared_memory_per_block_optin = multiprocessors, shared_kib * 1024
    compare_with_stock(140, ragged(batch), torch.float16)
    assert card.grids == [(5, count) for count in jobs] * 2
