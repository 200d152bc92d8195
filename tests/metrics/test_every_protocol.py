"""What holds of every scoring protocol."""

import io
import pkgutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_zoo import metrics
from qa_zoo.data.example import Answer, Example, Fact, Missing, Passage, Prediction, Span
from qa_zoo.data.io.archives import Member
from qa_zoo.metrics.accuracy import UserAccuracy
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.hotpotqa import UserHotpotQA
from qa_zoo.metrics.rouge import UserRouge

SHARED = {"base", "generated", "meteor", "overlap", "protocols"}
PROTOCOLS = sorted({module.name for module in pkgutil.iter_modules(metrics.__path__)} - SHARED)
DESCRIPTIVE = ("repetition", "novel_", "cider")  # They have no best value.
CEILINGS = {"cider": 1000, "bit_errors": float("inf")}

WORDS = st.lists(st.sampled_from(["red", "hen", "Zoë", "ran", "01", "北"]), min_size=4, max_size=6).map(" ".join)
ANSWERS = WORDS | st.sampled_from(["", "yes", ".", "the", "a\nb"]) | st.text(max_size=5)
FACTS = st.lists(st.builds(Fact, st.sampled_from("AB"), st.integers(0, 1)), min_size=1, max_size=3).map(tuple)

SCORERS = [*map(Scorer.named, PROTOCOLS), UserAccuracy, UserHotpotQA, UserRouge]
every_protocol = pytest.mark.parametrize("scorer", [scorer() for scorer in SCORERS], ids=[s.__name__ for s in SCORERS])
briefly = settings(max_examples=10)


@st.composite
def pairs(draw, references=ANSWERS):
    """Predictions beside examples, each of which has three passages and a right one among them."""
    found = []
    for id in map(str, range(draw(st.integers(1, 4)))):
        place = Span(draw(st.integers(0, 2)), 0, 1)
        answers = tuple(Answer(text, place) for text in draw(st.lists(references, min_size=1, max_size=2)))
        example = Example(id, "Who?", (Passage(f"hen {id}"),) * 3, answers, (), draw(FACTS))
        relevance = draw(st.tuples(*[st.sampled_from([-1.0, 0.0, 0.25])] * 3))
        found.append((Prediction(id, draw(ANSWERS), 1.0, facts=draw(FACTS), relevance=relevance), example))
    return found


def score(scorer, pairs):
    return scorer.score(*zip(*pairs, strict=True))


def judging(scores):
    return {name: value for name, value in scores.items() if not name.startswith(DESCRIPTIVE)}


@every_protocol
@briefly
@given(pairs=pairs(), data=st.data())
def test_scores_are_bounded_and_the_same_in_any_order_and_any_portions(scorer, pairs, data):
    whole = score(scorer, pairs)
    assert tuple(whole) == scorer.names
    assert all(0 <= value <= CEILINGS.get(name, 100) + 1e-9 for name, value in whole.items())
    assert len(scorer.each(*zip(*pairs, strict=True))) == len(pairs)
    scorer.reset()
    for prediction, example in data.draw(st.permutations(pairs)):
        data.draw(st.sampled_from([scorer.update, scorer.forward]))([prediction], [example])
    assert {name: float(value) for name, value in scorer.compute().items()} == pytest.approx(whole)


@every_protocol
@briefly
@given(pairs=pairs(WORDS))
def test_references_score_best_and_missing_predictions_worst(scorer, pairs):
    def right(prediction, example):
        relevance = tuple(float(place == example.answers[0].span.passage) for place in range(3))
        return replace(prediction, answer=example.answers[0].text, facts=example.supporting_facts, relevance=relevance)

    pairs = [(prediction, replace(example, answers=example.answers[:1])) for prediction, example in pairs]
    best = judging(score(scorer, [(right(*pair), pair[1]) for pair in pairs]))
    worst = judging(score(scorer, [(Missing(example.id, "", 0.0), example) for _, example in pairs]))
    if scorer.higher_is_better:
        assert (best, worst) == (pytest.approx(dict.fromkeys(best, 100)), pytest.approx(dict.fromkeys(best, 0)))
    else:
        assert best[scorer.names[0]] == 0 < worst[scorer.names[0]]


@every_protocol
@briefly
@given(pairs=pairs(), answer=WORDS)
def test_the_official_file_scores_as_the_predictions_do(scorer, pairs, answer):
    predictions, examples = zip(*pairs, strict=True)
    predictions = [replace(predictions[0], answer=answer), *predictions[1:]]
    text = scorer.write_official(predictions, examples)
    member = Member("given.json" if text.startswith("{") else "given.txt", "given", io.BytesIO(text.encode()))
    read = list(scorer.read_official(member, examples))
    expected = scorer.score(predictions, examples)
    expected.pop("rouge_l", None)  # An answer is written on one line, and a summary's lines end its sentences.
    assert {name: value for name, value in scorer.score(read, examples).items() if name in expected} == expected


@every_protocol
def test_an_example_without_answers_does_not_stop_the_others_being_scored(scorer):
    answered = Example("1", "Who?", (Passage("01"),), (Answer("01"),), (), (Fact("", 0),))
    prediction = Prediction("1", "01", 1.0, facts=(Fact("", 0),), relevance=(1.0,))
    each = scorer.each([prediction] * 2, [answered, Example("2", "Who?", (Passage("10"),))])
    assert each[0] == scorer.each([prediction], [answered])[0] != each[1]
