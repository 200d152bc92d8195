"""When two answers are the same."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.answers import Vote, merge_votes, normalize_answer
from qa_zoo.data.example import Span

DIFFERENT = """
-5|5  +5|5  -5|+5  1.5 mg|15 mg  1,5|15  .5|5  -.5|.5  3.10|3.1  1.500|1,500  0,500|500  10²|102  5½|51/2  1e-5|1e5
1/2|12  1/2|1 2  3:00|300  1-2|12  -$5|$5  $5|5  $5|€5  5%|5  5%|5‰  <5|>5  5°|5  !=|=  v1.2|v12  v1.2|v1 2
C++|C#  C++|C  C#|C  .NET|NET  A|  A|B  a|the  A+|A-  O-|O  type A|type  vitamin A deficiency|vitamin deficiency
零下-5|零下5
A B|B  A. Smith|Smith  Nguyen An|Nguyen  ?|  ?|!  we'll|well  --force|force  a@b.c|ab.c  má|ma  कम|काम  ปา|ป่า  👍|👎
"""
SAME = """
Paris|paris.  the map|Map  a dog|dog  An owl|"owl"  a 5% rise|5 % rise  “Rome”|(Rome)  U.S.|US  well-known|well known
−5|-5  –5|-5  1990–1995|1990 - 1995  1,000|1000  1,234,567.5|1234567.5  15mg|15 mg  $ 5|$5  5.|5  C++.|c++  A.|a
Tom’s|Tom's  STRASSE|Straße  İzmir|izmir  ＡＢＣ１|abc1  ﬁsh|fish  H₂O|H2O  ½|1/2  北京。|北 京  दिल्ली।|दिल्ली  ¿qué?|qué
co\u00adop|coop  \u200fשלום|שלום  New\u00a0York|New York  -LRB- x -RRB-|(x)  yes, sir|Yes sir!  one—two|one -- two
"The Raven"|raven  'A Study'|study  to the|to
"""


def pairs(table):
    return [pair.split("|") for line in table.strip().splitlines() for pair in line.split("  ")]


def test_signs_decimal_points_letters_and_symbols_tell_answers_apart():
    assert [pair for pair in pairs(DIFFERENT) if len(set(map(normalize_answer, pair))) != 2] == []


def test_harmless_differences_do_not():
    assert [pair for pair in pairs(SAME) if len(set(map(normalize_answer, pair))) != 1] == []


@given(st.text("aéÅ한강ỹढ़がΐ .-1", max_size=8))
def test_normal_form_and_surrounding_space_never_matter(text):
    assert normalize_answer(f" {unicodedata.normalize('NFD', text)}\n") == normalize_answer(text)
    assert bool(normalize_answer(text)) == bool(text.strip())


def test_candidates_that_a_question_offers_side_by_side_stay_different():
    candidates = ("a dog", "the dog", "a cat")
    assert normalize_answer("a dog", candidates) != normalize_answer("the dog", candidates)
    assert normalize_answer("The dog", candidates) == normalize_answer("the dog", candidates)
    assert normalize_answer("cat.", candidates) == normalize_answer("a cat", candidates)


def test_votes_add_up_under_the_spelling_and_place_of_the_likeliest():
    here, there = Span(0, 0, 7), Span(1, 4, 7)
    votes = [Vote("-5", 0.3), Vote("The map", 0.125, here), Vote("map", 0.25, there), Vote("5", 0.2), Vote("", 0.1)]
    totals, places = merge_votes(votes)
    assert list(totals.items()) == [("map", 0.375), ("-5", 0.3), ("5", 0.2), ("", 0.1)]
    assert places == {"map": there}


@pytest.mark.parametrize("text", ["-" * 50_000, "1," * 25_000, "the " + "." * 50_000, "a'" * 25_000, "the . " * 9000])
def test_a_long_run_of_one_mark_is_an_answer_like_any_other(text):
    assert normalize_answer(text)


@given(st.lists(st.sampled_from(["a", "An", "the", "x", "Rome", "1", "200", "e", "5"]), min_size=1), st.randoms())
def test_plain_words_take_a_shorter_way_to_the_same_form(words, chance):
    text = "".join(word + chance.choice([" ", ", "]) for word in words).rstrip(", ")
    assert normalize_answer(text) == normalize_answer(f"{text} ")
