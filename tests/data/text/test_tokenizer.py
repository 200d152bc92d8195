import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.example import Answer, Example, Fact, Passage, Prediction, Span
from qa_zoo.data.text.tokenizer import TOKEN, Document, offsets, pieces, sentence_starts, words

TEXT = st.text() | st.text("ab n't'\"’().-_ \n\xa0\u0301北3,")


@given(TEXT)
def test_tokens_are_the_text_but_for_its_white_space(text):
    assert [text[start:end] for start, end in offsets(text)] == pieces(text)
    assert "".join(pieces(text)) == "".join(text.split())
    assert len(words(text)) == len(pieces(text))
    document = Document(f"{text} {text}")
    assert (document.words, document.spans.tolist()) == (2 * words(text), offsets(document.text).tolist())


@given(st.text("aZs1mrMRnt", min_size=1) | TEXT)
def test_the_short_cut_for_plain_words_agrees_with_the_pattern(text):
    assert pieces(text) == [piece for chunk in text.split() for piece in TOKEN.findall(chunk)]


@pytest.mark.parametrize(
    ("raw", "tokenised"),
    [
        ("\"I can't,\" said Mr. O'Neil (twice).", "`` i ca n't , '' said mr. o'neil -lrb- twice -rrb- ."),
        ("“It’s Tom’s”—really…", "`` it 's tom 's '' -- really ..."),
        ("At 3:00 the well-known U.S. ship cost 1,000.50!", "at 3:00 the well-known u.s. ship cost 1,000.50 !"),
        ("Ask @entity12 about ______.", "ask @entity12 about ___ ."),
        ("Cafe\u0301 Ёлка किताब", "café ёлка किताब"),
        ("北京很大。", "北 京 很 大 ."),
    ],
)
def test_raw_and_tokenised_text_give_the_same_words(raw, tokenised):
    assert words(raw) == words(tokenised) == tokenised.split()


def test_closing_quotes_belong_to_the_sentence_that_they_close():
    tokens = words("`` go ! '' he said . why ?! mr. lee left .")
    assert [tokens[start] for start in sentence_starts(tokens)] == ["``", "he", "why", "mr."]


def test_an_example_survives_the_cache_whole():
    passages = (Passage.of_sentences(["Één.", "", "Two."])._replace(title="T"), Passage("x"))
    original = Example(
        "7", "q", passages, (Answer("Two", Span(0, 6, 9)), Answer("2")), ("a",), (Fact("T", 902),), {"k": "v"}
    )
    assert passages[0].sentences == (0, 5, 6)
    assert Example.from_bytes(original.to_bytes()) == original


def test_a_tie_goes_to_the_earlier_candidate():
    assert Prediction.likeliest("1", ["x", "b", "a"], [0.2, 0.4, 0.4]).answer == "b"


@pytest.mark.parametrize("stop", ["।", "॥", "۔", "؟", "։", "።", "။", "។", "。」"])
def test_other_scripts_full_stops_end_sentences_unless_a_model_was_trained_without(stop):
    tokens = words(f"क ख{stop} ग घ{stop}")
    assert [tokens[start] for start in sentence_starts(tokens)] == ["क", "ग"]
    assert "ग" not in [tokens[start] for start in sentence_starts(tokens, "ascii")]
