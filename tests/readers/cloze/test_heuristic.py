from collections import Counter

import pytest

from tests.helpers import batch_of, example, reader_for
from tests.readers.cloze.naive import ranking


@pytest.mark.parametrize(("rule", "answer"), [("first", "Ada"), ("last", "Dee"), ("most_frequent", "Cy")])
def test_heuristics_pass_over_stop_words_and_give_ties_to_the_latest(rule, answer):
    asked = example("The Ada , the Bo , the Cy , the Bo , the Cy , the Dee of the", "___")
    assert next(iter(ranking(reader_for([asked], "model=heuristic", f"model.rule={rule}"), asked))) == answer


def test_the_random_heuristic_is_even_handed():
    asked = [example("w x y z " + ". " * (n % 40) + "the " * (n // 40), "___") for n in range(800)]
    reader = reader_for(asked, "model=heuristic", "model.rule=random")
    counts = Counter(item.prediction.answer for item in reader.answer([batch_of(reader, asked)]))
    assert all(160 < counts[word] < 240 for word in "wxyz")


def test_candidates_of_several_words_do_not_take_each_others_mentions():
    asked = example("From New York to York , then new york .", "___", "york", ["York", "New York", "Rome"])
    reader = reader_for([asked], "model=heuristic")
    batch = batch_of(reader, [asked]).inputs
    assert (batch.mentions[0, :10].tolist(), batch.answer.item()) == ([0, 2, 2, 0, 1, 0, 0, 2, 2, 0], 1)
    assert ranking(reader, asked) == {"New York": 1, "York": 0}
