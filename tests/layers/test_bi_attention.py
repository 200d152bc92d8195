import torch

from qa_zoo.layers.bi_attention import Similarity, bi_attend


def test_long_self_attention_equals_the_plain_form_and_keeps_no_square_tensor():
    torch.manual_seed(0)
    similarity, x = Similarity(8), torch.randn(2, 2250, 8, requires_grad=True)
    mask, results = torch.arange(2250) < torch.tensor([[2250], [900]]), []
    for similarity.tuned in (True, False):
        kept = []
        with (
            torch.autograd.graph.saved_tensors_hooks(lambda t, kept=kept: kept.append(t.numel()) or t, lambda t: t),
        ):
            a, b = bi_attend(similarity, x, x, mask, mask)
            results.append((a, b, *torch.autograd.grad((a * b)[mask].sum() / 100, [x, *similarity.parameters()])))
        assert (max(kept) <= x.numel()) == similarity.tuned
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
