"""HotpotQA's protocol, as in `hotpot_evaluate_v1.py`."""

from collections.abc import Sequence

from qa_zoo.data.answers import normalize_answer
from qa_zoo.data.example import Example, Prediction
from qa_zoo.metrics.facts import PARTS, SupportingFacts, judge_facts
from qa_zoo.metrics.squad import f1_score, official_normalize, token_overlap

_ALL_OR_NOTHING = {"yes", "no", "noanswer"}


def _judge_answer(given: str, gold: str) -> tuple[float, float, float, float]:
    precision, recall = (0.0, 0.0) if given != gold and {given, gold} & _ALL_OR_NOTHING else token_overlap(given, gold)
    return f1_score(precision, recall), float(given == gold), precision, recall


class HotpotQA(SupportingFacts):
    """The answer, the facts, and their product. Checkpoints go by the answer's F1, as the authors' do."""

    protocol = "hotpotqa"
    names = tuple(prefix + part for prefix in ("", "sp_", "joint_") for part in PARTS)

    def normalize(self, answer: str, example: Example) -> str:
        """Give the form in which answers are compared."""
        return official_normalize(answer)

    def judge(self, prediction: Prediction, example: Example) -> Sequence[float]:
        golds = [self.normalize(answer.text, example) for answer in example.answers] or [""]
        answer = max(_judge_answer(self.normalize(prediction.answer, example), gold) for gold in golds)
        facts = judge_facts(prediction.facts, example.supporting_facts)
        _, exact, precision, recall = (one * other for one, other in zip(answer, facts, strict=True))
        return *answer, *facts, f1_score(precision, recall), exact, precision, recall


class UserHotpotQA(HotpotQA):
    """The same scores on users' data, where `normalize_answer` says which answers are the same."""

    def normalize(self, answer: str, example: Example) -> str:
        return normalize_answer(answer, example.candidates)
