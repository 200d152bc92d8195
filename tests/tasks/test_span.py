"""From an example to chunks, and from chunks back to the original text."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example as with_example
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.data.batches import Batches, Part
from qa_zoo.data.cache.table import Table
from qa_zoo.data.example import Answer, Example, Fact, Passage, Span
from qa_zoo.data.text import tagger, token_features
from qa_zoo.data.text.indexing import Indexing
from qa_zoo.data.text.token_features import Marked
from qa_zoo.errors import InputError
from qa_zoo.layers.chunks import Chunks
from qa_zoo.tasks.multi_hop.links import LEVELS, links
from qa_zoo.tasks.multi_hop.supporting_facts import MultiHopTask
from qa_zoo.tasks.span.chunks import SpanTask
from tests.helpers import example
from tests.readers.families import multi_hop

prose = st.text(st.one_of(st.sampled_from("ab1-.'\" \n\u00a0\u2010é東"), st.characters()), max_size=30)


def collated(task, *examples):
    return Batches(Table.of(examples, task.featurize), task, Indexing())[[Part(np.arange(len(examples)))]][0]


def chunks_of(task, asked):
    offsets, allowed = Marked(asked).offsets, collated(task, asked).inputs.candidates[0].nonzero().tolist()
    return [asked.context[offsets[first, 0] : offsets[first + extra, 1]] for first, extra in allowed]


any_passage = prose.map(Passage) | st.lists(prose, max_size=3).map(Passage.of_sentences)


@given(st.lists(any_passage, min_size=1, max_size=3), prose, prose)
@with_example([Passage("\xa0")], "", "\xa0")
def test_tokens_and_sentences_cover_any_text_and_every_task_can_collate_it(passages, question, answer):
    asked = Example("1", question, tuple(passages), (Answer(answer),))
    marked = Marked(asked)
    for stretches in (marked.offsets, marked.sentence_offsets):
        assert "".join("".join(asked.context[s:e] for s, e in stretches).split()) == "".join(asked.context.split())
    assert len(marked.marks) == len(marked.words) == marked.sentence_sizes.sum()
    assert token_features.OPENS_PASSAGE.of(marked.marks).sum() == sum(
        bool(passage.text.strip()) for passage in passages
    )
    assert collated(MultiHopTask(), asked).inputs.sizes.sum() == len(marked.words)


@pytest.mark.parametrize(("answer", "cut"), [("Saint  Denis", "Saint  Denis"), ("Ohio", "Ohio"), ("7", "1817")])
def test_the_gold_chunk_decodes_to_the_original_text(answer, cut):
    text = 'An "Ohio-born" man (Saint  Denis) died in 1817.'
    place = Span(1, text.index(answer), text.index(answer) + len(answer))
    task = SpanTask()
    batch = collated(task, Example("1", "Who?", (Passage("First."), Passage(text)), (Answer(answer, place),)))
    probabilities = torch.zeros(batch.inputs.candidates.shape)
    start, end = batch.inputs.gold.starts[0, 0], batch.inputs.gold.ends[0, 0]
    probabilities[0, start, end - start - 1] = 1
    (found,) = task.decode(Chunks.best(probabilities, torch.zeros(1, 1)), batch.rows)
    assert (found.answer, found.span) == (cut, Span(1, text.index(cut), text.index(cut) + len(cut)))


def test_chunks_that_read_alike_add_up_and_no_answer_is_weighed_only_by_a_reader_that_abstains():
    chunks = Chunks(*map(torch.tensor, ([[3, 1, 0]], [[3, 1, 1]], [[0.25, 0.2, 0.15]], [[0.4]])))
    rows = collated(SpanTask(), example("The map and Bo", "What?")).rows
    assert SpanTask().decode(chunks, rows)[0].ranking == pytest.approx({"map": 0.35, "Bo": 0.25})
    assert SpanTask(abstains=True).decode(chunks, rows)[0].answer == ""


def test_candidates_stay_within_a_passage_and_follow_the_examples_own():
    asked = Example("1", "Who?", (Passage("Al Li"), Passage(""), Passage("Bo")))
    assert chunks_of(SpanTask(), asked) == ["Al", "Al Li", "Li", "Bo"]
    assert chunks_of(SpanTask(max_length=1), asked) == ["Al", "Li", "Bo"]
    assert chunks_of(SpanTask(), replace(asked, candidates=("al li", "Li Bo", "Cy"))) == ["Al Li"]
    phrases = chunks_of(SpanTask(candidates="phrases"), example("Ann Reed sold fine flour in Kent.", "Who sold it?"))
    assert phrases == ["Ann Reed", "sold", "fine flour", "Kent"]


def test_the_trie_allows_the_tag_sequences_of_training_answers(monkeypatch):
    def tag(pieces, name):
        return tagger.Tags(
            [1 + piece[0].isupper() + 2 * piece.isdigit() for piece in pieces], [0] * len(pieces), pieces
        )

    monkeypatch.setattr(tagger, "tag", tag)
    task = SpanTask(candidates="trie", tagger="by shape")
    train = [example("Ann Reed sold 3 pies", "Who?", "Ann Reed"), example("Bo ate 12 figs", "How many?", "12 figs")]
    task = SpanTask(candidates="trie", tagger="by shape", **task.learn(Table.of(train, task.featurize)))
    assert chunks_of(task, example("then Cy Li Wu had 7 cats", "Who?")) == ["Cy Li", "Li Wu", "7 cats"]
    assert chunks_of(task, example("no match", "Who?")) == ["no", "no match", "match"]
    assert not task.featurize(example("then Cy Li ran", "Who?", "Cy")).trainable


def test_spacy_gives_tags_entities_and_lemmas():
    pytest.importorskip("en_core_web_sm")
    marks = Marked(example("Mary went to Paris.", "Where did she go?"), "en_core_web_sm").marks
    assert token_features.LEMMA_ASKED.of(marks).tolist() == [0, 1, 0, 0, 0]
    assert (token_features.ENTITY.of(marks) > 0).tolist() == [True, False, False, True, False]
    assert len(set(token_features.PART_OF_SPEECH.of(marks))) == 4


def test_a_missing_tagger_is_named_with_its_installation():
    with pytest.raises(InputError, match="spacy download"):
        SpanTask(tagger="no_such_pipeline").featurize(example("Text.", "What?"))


def test_multi_hop_targets_keep_blank_sentences_numbers_and_leave_out_facts_out_of_range():
    bridge, yes, *_ = multi_hop.examples([])
    assert Marked(bridge).facts == [Fact("Al", 0), Fact("Al", 2), Fact("Oak Mill", 0)]
    batch = collated(MultiHopTask(), bridge, yes).inputs
    assert batch.supporting[:, :3].tolist() == [[False, True, True], [True, False, False]]
    assert batch.gold_facts.tolist() == [2, 2]
    assert batch.span.gold.non_span[1].tolist() == [answer == "yes" for answer in MultiHopTask.others]


def test_the_labelled_span_lies_in_a_supporting_sentence_unless_the_first_is_asked_for():
    passages = Passage("Kent is green.", "A"), Passage("Al lives in Kent.", "B")
    marked = Marked(Example("1", "Where?", passages, (Answer("Kent"),), (), (Fact("B", 0),)))
    assert MultiHopTask().places(marked) == [(7, 7)]
    assert MultiHopTask(label="first").places(marked) == [(0, 0)]


def test_links_follow_a_title_from_the_passage_that_the_question_names():
    named, cited = links(Marked(multi_hop.examples([])[0])).T[8:10] / LEVELS
    assert (named.tolist(), cited.tolist()) == ([1, 1, 0], [0, 0, 1])


def test_an_answer_within_a_korean_word_is_learned_as_that_word():
    assert SpanTask().places(Marked(example("그는 서울에서 산다", "어디?", "서울"))) == [(1, 1)]
    assert SpanTask().places(Marked(example("He is nowhere", "Is he?", "no"))) == []
