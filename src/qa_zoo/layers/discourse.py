"""Discourse features of a token in a story: how far back, in whose turn of a dialogue, and how its word recurs.

The features are our own, in the spirit of Hoang et al. 2018, but need no tagger.
"""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import pad

from qa_zoo.data.batches import Text
from qa_zoo.data.text.vocabulary import Vocabulary
from qa_zoo.layers.features import in_question

_OPENING_QUOTE, _CLOSING_QUOTE, _SENTENCE_END, _SPEECH_VERB = range(1, 5)
_KINDS = {
    _OPENING_QUOTE: "``",
    _CLOSING_QUOTE: "''",
    _SENTENCE_END: ". ? !",
    _SPEECH_VERB: "said says asked asks replied replies whispered whispers answered muttered murmured shouted "
    "called told added snapped yelled cried continued exclaimed demanded explained",
}
_LEVELS = (2, 8, 10, 8, 5, 2, 2, 2, 4)  # Each feature's one-hot size; larger values are clamped.


class DiscourseFeatures(nn.Module):
    """One-hot features of each token.

    Of the token: whether it is quoted, and the quotations, sentences and tokens that follow it. Of its word: the
    mentions, whether this is the last, and whether any is in the question, beside a verb of speech, quoted, unquoted.
    """

    width = sum(_LEVELS)
    kinds: Tensor
    levels: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        kinds = torch.zeros(len(vocabulary) + 1, dtype=torch.long)  # The last is for OOV words.
        for kind, words in _KINDS.items():
            kinds[vocabulary.ids(words.split())] = kind
        self.register_buffer("kinds", kinds, persistent=False)
        self.register_buffer("levels", torch.tensor(_LEVELS), persistent=False)

    def forward(self, passage: Text, question: Text) -> Float[Tensor, "B T F"]:
        kinds, words, mask = self.kinds[passage.words], passage.identities, passage.mask
        positions = torch.arange(words.shape[1], device=words.device).expand_as(words)

        def count_after(flags: Bool[Tensor, "B T"]) -> Int[Tensor, "B T"]:
            return flags.sum(1, keepdim=True) - flags.cumsum(1)

        def by_word(values: Tensor, reduce: str = "amax") -> Int[Tensor, "B T"]:
            return pad(torch.zeros_like(words), (0, 1)).scatter_reduce(1, words, values.long(), reduce).gather(1, words)

        is_quote_mark, is_speech_verb = (kinds == _OPENING_QUOTE) | (kinds == _CLOSING_QUOTE), kinds == _SPEECH_VERB
        last_quote_mark = torch.where(is_quote_mark, positions, -1).cummax(1).values
        begins_quoted = kinds.gather(1, is_quote_mark.long().argmax(1, keepdim=True)) == _CLOSING_QUOTE
        quoted = torch.where(
            last_quote_mark < 0, begins_quoted, kinds.gather(1, last_quote_mark.clamp(min=0)) == _OPENING_QUOTE
        )
        features = [
            quoted,
            count_after(kinds == _OPENING_QUOTE),  # quotations that follow
            count_after(kinds == _SENTENCE_END),  # sentences that follow
            (count_after(mask) + 1).log2(),  # distance from the end
            by_word(mask, "sum") - 1,  # the word's other mentions
            by_word(positions) == positions,  # whether this is its last
            in_question(passage, question),
            by_word(pad(is_speech_verb, (1, 0))[:, :-1] | pad(is_speech_verb, (0, 1))[:, 1:]),
            by_word(quoted) + 2 * by_word(~quoted),  # mentioned inside quotes, outside, or both
        ]
        values = torch.stack([feature.long() for feature in features], 2).clamp(min=0).minimum(self.levels - 1)
        one_hot = torch.zeros(*words.shape, self.width, device=words.device)
        return one_hot.scatter_(2, values + self.levels.cumsum(0) - self.levels, 0.5)


class MentionAveraging(nn.Module):
    """Interpolates a token's state with the mean state of its word's mentions, by a learned weight for each unit.

    It is a light form of the coreference links of Dhingra et al. 2018.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.share = nn.Parameter(torch.linspace(-4, 4, width).view(-1, 2).T.flatten())

    def forward(self, states: Float[Tensor, "B T H"], passage: Text) -> Float[Tensor, "B T H"]:
        size, steps, width = states.shape
        words = (passage.identities + (steps + 1) * torch.arange(size, device=states.device)[:, None]).flatten()
        sums = states.new_zeros(size * (steps + 1), width).index_add(0, words, states.flatten(0, 1))
        counts = states.new_zeros(len(sums), 1).index_add(0, words, states.new_ones(len(words), 1))
        means = (sums / counts.clamp(min=1)).index_select(0, words).view_as(states)
        return torch.lerp(states, means, self.share.sigmoid().to(states.dtype))
