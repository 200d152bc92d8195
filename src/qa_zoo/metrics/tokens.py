"""SQuAD's scores for text in any script, as users' own files have it."""

import regex

from qa_zoo.data.tokens import UNSPACED
from qa_zoo.metrics.squad import Squad, normalised


class Tokens(Squad):
    """All punctuation is dropped, not just ASCII's, and scripts without spaces are compared by character."""

    protocol = "tokens"

    @staticmethod
    def normal(answer: str) -> str:
        return normalised(regex.sub(UNSPACED, r" \g<0> ", regex.sub(r"\p{P}", "", answer)))
