"""The protocols for generated text, against the scorers that define them."""

import json
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.example import Answer, Example, Missing, Passage, Prediction
from qa_zoo.data.sources import pretokenized
from qa_zoo.data.text.tokenizer import plain, words
from qa_zoo.metrics import meteor
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.captions import Captions
from qa_zoo.metrics.questions import Questions
from qa_zoo.metrics.rouge import Rouge

METEOR_COMMAND = meteor.command()


def texts(vocabulary, shortest=1):
    return st.lists(st.sampled_from(vocabulary.split()), min_size=shortest, max_size=9).map(" ".join)


WORDS = "the cat sat , mats"
CORPORA = st.lists(st.tuples(texts(WORDS, 0), st.lists(texts(WORDS), min_size=1, max_size=3)), min_size=1, max_size=6)


def cases(*rows, sources=None):
    """Predictions and examples, from pairs of an answer and its references."""
    sources = sources or [f"source {number}" for number in range(len(rows))]
    examples = [
        Example(str(number), "", (Passage(source),), tuple(map(Answer, references)))
        for number, ((_, references), source) in enumerate(zip(rows, sources, strict=True))
    ]
    return [Prediction(str(number), answer, 1.0) for number, (answer, _) in enumerate(rows)], examples


def coco_form(corpus):
    return dict(enumerate(references for _, references in corpus)), dict(enumerate([text] for text, _ in corpus))


@given(CORPORA)
def test_scores_are_those_of_the_coco_scorers(corpus):
    bleu, cider, rouge = (pytest.importorskip(f"pycocoevalcap.{name}.{name}") for name in ("bleu", "cider", "rouge"))
    bleus, each_bleu = bleu.Bleu().compute_score(*coco_form(corpus), verbose=0)
    rouge_l, each_rouge = rouge.Rouge().compute_score(*coco_form(corpus))
    expected = {"rouge_l": 100 * rouge_l, "bleu_1": 100 * bleus[0], "bleu_4": 100 * bleus[3]}
    assert Questions().score(*cases(*corpus)) == pytest.approx(expected)
    expected["cider"] = 100 * cider.Cider().compute_score(*coco_form(corpus))[0]
    assert Captions().score(*cases(*corpus)) == pytest.approx(expected)
    assert Captions().each(*cases(*corpus)) == pytest.approx(100 * each_rouge)
    assert Questions().each(*cases(*corpus)) == pytest.approx([100 * score for score in each_bleu[3]])


def test_captions_drop_every_stop_of_a_reference_but_only_the_last_of_a_prediction():
    references = ["He left. She stayed!"]
    each = Captions().each(*cases(("he left she stayed ?", references), ("he left . she stayed", references)))
    assert each == pytest.approx([100, 100 * 2.44 * 0.8 / (1 + 1.44 * 0.8)])


def test_a_tokenised_release_keeps_its_tokens_and_gets_no_breakdown():
    predictions, examples = cases(("24 / 7", ["24/7"]))
    kept = [replace(example, tags=pretokenized.TAGS) for example in examples]
    assert (Captions().each(predictions, examples), Captions().each(predictions, kept)) == ([100], [0])
    assert Captions().breakdown(predictions, kept) == {}


def test_a_sentence_counts_once_with_its_last_prediction_and_all_its_questions():
    asked = [("who ?", ["who ran to the mill ?"]), ("who ran to it ?", ["where did bo run to ?"]), ("why ?", ["why ?"])]
    predictions, examples = cases(*asked, sources=["bo ran", "bo ran", "it fell"])
    pooled = ["who ran to the mill ?", "where did bo run to ?"]
    assert Questions().score(predictions, examples) == Questions().score(*cases(("who ran to it ?", pooled), asked[2]))
    predictions[1] = Missing("1", "", 0.0)
    assert Questions().score(predictions, examples) == Questions().score(*cases(("who ?", pooled), asked[2]))


@pytest.mark.parametrize("protocol", ["captions", "questions", "rouge"])
@pytest.mark.parametrize("is_tokenised", [False, True])
def test_treebank_and_plain_spellings_score_alike(protocol, is_tokenised):
    raw = "Bo (a cook) didn't say \"Zoë's here\" [twice]"
    written = " ".join(words(raw))
    scores = []
    for answer in (written, " ".join(map(plain, words(raw)))):
        predictions, examples = cases((answer, [written if is_tokenised else raw]), ("an owl", ["an owl"]))
        examples = [replace(example, tags=pretokenized.TAGS if is_tokenised else {}) for example in examples]
        scores.append(Scorer.named(protocol)().score(predictions, examples))
    assert scores[0] == scores[1]
    assert scores[0]["rouge_l"] == pytest.approx(100)


@pytest.mark.parametrize("protocol", ["captions", "questions", "rouge"])
def test_updates_accumulate_and_empty_texts_score_nothing(protocol):
    predictions, examples = cases(("", ["an owl"]), ("an owl", []), (".", ["."]), ("a red hen ran", ["a red hen sat"]))
    scorer = Scorer.named(protocol)()
    whole = scorer.score(predictions, examples)
    assert scorer.each(predictions, examples)[:2] == pytest.approx([0, 0], abs=1e-3)
    scorer.reset()
    for part in (slice(2), slice(2, None)):
        scorer.update(predictions[part], examples[part])
    assert {name: float(value) for name, value in scorer.compute().items()} == pytest.approx(whole)
    assert scorer.write_official(predictions, examples) == "\nan owl\n.\na red hen ran\n"


SENTENCES = st.lists(texts("the running runs cats cat well-known 3.5 , was"), min_size=1, max_size=3)


@given(SENTENCES, SENTENCES)
def test_rouge_is_the_librarys_with_stems_and_sentences(summary, reference):
    from rouge_score.rouge_scorer import RougeScorer

    kinds = {"rouge_1": "rouge1", "rouge_2": "rouge2", "rouge_l": "rougeLsum"}
    expected = RougeScorer(list(kinds.values()), use_stemmer=True).score("\n".join(reference), "\n".join(summary))
    given = cases((" . ".join(summary), ["\n".join(reference).upper()]))
    scores = Rouge().score(*given)
    assert [scores[name] for name in kinds] == pytest.approx([100 * expected[k].fmeasure for k in kinds.values()])
    assert Rouge().each(*given) == pytest.approx([scores["rouge_1"]])


def test_rouge_keeps_other_scripts_and_pools_references():
    assert Rouge().each(*cases(("иван спит", ["Иван ест"]), ("café", ["cafè"]))) == [50, 0]
    precision, recall = (2 + 1) / (2 * 2), (2 + 1) / (2 + 4)
    (pooled,) = Rouge().each(*cases(("red hen", ["red hen", "one old red fox"])))
    assert pooled == pytest.approx(200 * precision * recall / (precision + recall))


def test_repetition_and_novelty():
    scores = Rouge().score(*cases(("bo ran off bo ran off", ["x"]), sources=["Bo ran home."]))
    assert scores["repetition"] == 25
    assert [scores[f"novel_{order}grams"] for order in (1, 2, 3)] == pytest.approx([100 / 3, 60, 100])


@pytest.mark.parametrize(
    "command",
    [None, ["no-such-java"], *([sys.executable, "-Sc", code] for code in ("", "input(); print('1 2')", "print('?')"))],
)
def test_a_missing_or_failing_meteor_is_reported_and_left_out(monkeypatch, capsys, command):
    monkeypatch.setattr(meteor, "command", lambda: command)
    assert Captions().slow_scores(*cases(("an owl", ["an owl"]), ("a hen", ["a fox"]))) == {}
    assert "No METEOR score" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(not METEOR_COMMAND, reason="needs Java and the meteor extra")
def test_meteor_is_the_coco_scorers(monkeypatch):
    from pycocoevalcap.meteor.meteor import Meteor

    monkeypatch.setattr(meteor, "command", lambda: METEOR_COMMAND)
    corpus = [("the cats sat", ["a cat sits", "the café"]), ("", ["an owl"]), ("a big house", ["a large home"])]
    expected, _ = Meteor().compute_score(*coco_form(corpus))
    assert Captions().slow_scores(*cases(*corpus)) == pytest.approx({"meteor": 100 * expected})


@pytest.mark.slow
def test_score_gives_the_known_values_on_narrativeqa(real_data, cli, monkeypatch):
    if not (answers := real_data.parent / "scored" / "narrativeqa_test.txt").exists():
        pytest.skip("needs scored/narrativeqa_test.txt beside $QA_ZOO_DATA")
    monkeypatch.setattr(meteor, "command", lambda: METEOR_COMMAND)
    known = {"bleu_1": 44.34, "bleu_4": 21.66, "rouge_l": 48.76, "cider": 168.48}
    known |= {"meteor": 19.57} if METEOR_COMMAND else {}
    outcome = cli("score", answers, "--data", "narrativeqa", "--split", "test", "--json")
    assert json.loads(outcome.out) == pytest.approx(known, abs=0.01)
