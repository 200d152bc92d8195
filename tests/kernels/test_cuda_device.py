"""The kernels on a real GPU."""

import pytest
import torch

from qa_zoo.layers.recurrence import BiGRU

pytestmark = pytest.mark.gpu

NARROW = [(hidden, dtype) for hidden in (25, 80, 128) for dtype in (torch.float32, torch.bfloat16)]
WIDE = [(129, torch.float16), (256, torch.bfloat16), (300, torch.bfloat16), (384, torch.bfloat16)]


@pytest.mark.parametrize(("hidden", "dtype"), NARROW + WIDE)
@pytest.mark.parametrize(
    "lengths", [[9], [200, 0, 1, 37, 199], [i % 6 for i in range(600)]], ids=["alone", "ragged", "many"]
)
def test_states_and_gradients_match_stock(compare_with_stock, hidden, lengths, dtype):
    if hidden > 256 and torch.cuda.get_device_properties().shared_memory_per_block_optin < 144 * 1024:
        pytest.skip("this card has too little shared memory")
    compare_with_stock(hidden, lengths, dtype, "cuda")


@pytest.mark.parametrize("hidden", [128, 256])
def test_graph_replay_follows_new_lengths(hidden):
    torch.manual_seed(0)
    layer = BiGRU(16, hidden).cuda()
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
