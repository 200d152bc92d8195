"""Labels for answers that are written freely, as in NarrativeQA's span baseline (Kočiský et al. 2018)."""

from qa_zoo.data.text.token_features import Marked, split_words
from qa_zoo.metrics.overlap import Segment, rouge_l


def nearest_spans(marked: Marked, max_length: int) -> list[tuple[int, int]]:
    """Find the first and last tokens of the spans with the best ROUGE-L; none if no word of an answer is there."""
    references = [split_words(answer.text.rstrip(" .!?")) for answer in marked.example.answers]
    wanted = {word for reference in references for word in reference if any(map(str.isalnum, word))}
    matches = [place for place, word in enumerate(marked.words) if word in wanted]

    scores = {}
    for number, first in enumerate(matches):  # A span that begins or ends with another word only loses precision.
        for last in matches[number : number + max_length]:
            if last - first >= max_length or marked.passages[last] != marked.passages[first]:
                break
            scores[first, last] = rouge_l(Segment(marked.words[first : last + 1], references))
    best = max(scores.values(), default=0.0)
    return [span for span, score in scores.items() if score == best]
