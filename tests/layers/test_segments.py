import torch

from qa_zoo.layers.segments import Convolution, Segments
from tests.readers.naive import close, convolved


def test_segments_and_their_convolution_see_no_neighbour():
    tokens, segments = torch.randn(1, 7, 3), Segments.of(torch.tensor([[2, 0, 3]]), 7)
    close(segments.max(tokens)[0], torch.stack([tokens[0, :2].amax(0), torch.zeros(3), tokens[0, 2:5].amax(0)]))
    close(segments.softmax(tokens[..., 0])[0], [*tokens[0, :2, 0].softmax(0), *tokens[0, 2:5, 0].softmax(0), 0, 0])
    convolution = Convolution(3, 4, 4)
    close(convolution(tokens, segments.ids)[0, 2:5], convolved(convolution, tokens[0, 2:5]))
