import pytest
import torch
from torch.profiler import profile

from qa_zoo.layers.decoding.output import log_probability

ROWS, WORDS = 64, 3000
DTYPES = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])


def logits_and_words(dtype):
    torch.manual_seed(0)
    return torch.randn(ROWS, WORDS, dtype=dtype, requires_grad=True), torch.randint(5, (ROWS,))


@DTYPES
def test_the_gradient_is_that_of_log_softmax(dtype):
    logits, words = logits_and_words(dtype)
    needed, weights = torch.arange(ROWS) % 3 > 0, torch.randn(ROWS)
    found = log_probability(torch.nn.Identity(), logits, words, needed)
    expected = logits.float().log_softmax(1)[torch.arange(ROWS), words] * needed
    ours, theirs = (torch.autograd.grad(picked, logits, weights) for picked in (found, expected))
    torch.testing.assert_close(ours, theirs, rtol=max(1e-5, 4 * torch.finfo(dtype).eps), atol=0)


@DTYPES
def test_the_backward_pass_makes_no_copy_of_the_softmax(dtype):
    logits, words = logits_and_words(dtype)
    picked = log_probability(lambda _: logits, torch.zeros(ROWS, 1), words, torch.ones(ROWS, dtype=torch.bool))
    with profile(profile_memory=True) as seen:
        torch.autograd.grad(picked.sum(), logits)
    assert 0 < max(event.self_cpu_memory_usage for event in seen.events()) < logits.nbytes / 10
