"""The kernels on a real GPU."""

import pytest
import torch

from qa_zoo.kernels.rnn.cell import GRU, LSTM
from qa_zoo.layers.recurrence import BiGRU, BiLSTM
from tests.kernels.oracle import compare_with_stock

pytestmark = pytest.mark.gpu

SMALL = [("gru", 25), ("gru", 80), ("gru", 128), ("lstm", 25), ("lstm", 64), ("separate", 64)]
LARGE = [("gru", 256), ("gru", 300), ("gru", 384), ("lstm", 128), ("separate", 256), ("lstm", 512)]
NARROW = [(*layer, dtype) for layer in SMALL for dtype in (torch.float32, torch.bfloat16)]
WIDE = [("gru", 129, torch.float16), ("lstm", 65, torch.float16), *((*layer, torch.bfloat16) for layer in LARGE)]


@pytest.mark.parametrize(("kind", "hidden", "dtype"), NARROW + WIDE)
@pytest.mark.parametrize(
    "lengths", [[9], [200, 0, 1, 37, 199], [i % 6 for i in range(600)]], ids=["alone", "ragged", "many"]
)
def test_states_and_gradients_match_stock(kind, hidden, lengths, dtype):
    from qa_zoo.kernels.rnn_cuda import wide

    if (kind, hidden, dtype) in WIDE and not wide.suits(GRU if kind == "gru" else LSTM, torch.device("cuda"), hidden):
        pytest.skip("this card is too small")
    compare_with_stock(kind, hidden, lengths, dtype, "cuda")


@pytest.mark.parametrize(("kind", "hidden"), [(BiGRU, 128), (BiGRU, 256), (BiLSTM, 64), (BiLSTM, 256)])
def test_graph_replay_follows_new_lengths(kind, hidden):
    torch.manual_seed(0)
    layer = kind(16, hidden).cuda()
    inputs, lengths = torch.randn(4, 20, 16, device="cuda"), torch.full((4,), 20, device="cuda")

    def step():
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            states = layer(inputs, lengths).states
        return states.detach(), *torch.autograd.grad(states.float().square().sum(), list(layer.parameters()))

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = step()
    graph.replay()
    lengths.copy_(torch.tensor([3, 0, 20, 11]))
    graph.replay()
    torch.testing.assert_close(replayed, step())
