"""Each reader against its paper's equations, written as plain loops over one example."""

import math
from collections import Counter

import pytest
import torch

from qa_zoo.data.tokens import pieces
from qa_zoo.layers.features import word_features
from tests.helpers import batch_of, example, reader_for

ONE = example("ada met bo , and bo met cy .", "then bo met ___ again", "bo")
WORDS, ASKED = ONE.context.split(), ["<begin>", *ONE.question.split(), "<end>"]


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def embed(reader, words):
    return reader.embedder.table[reader.indexing.vocabulary.ids(words)]


def encode(encoder, vectors):
    return encoder.layer(vectors)[0]


def final(states):
    hidden = states.shape[1] // 2
    return torch.cat([states[-1, :hidden], states[0, hidden:]])


def ranking(reader, asked=ONE):
    return reader.answer([batch_of(reader, [asked])])[0].prediction.ranking


def check(reader, expected):
    assert ranking(reader) == pytest.approx(expected, abs=1e-5)
    assert reader.loss(batch_of(reader, [ONE]).inputs) == pytest.approx(-math.log(expected["bo"]), abs=1e-4)


def test_attention_sum():
    reader = reader_for([ONE], "model=attention_sum", "model.features=false", "embedding.scale=1")
    d, q = (
        encode(reader.passage_encoder, embed(reader, WORDS)),
        final(encode(reader.question_encoder, embed(reader, ASKED))),
    )
    expected = Counter()
    for word, weight in zip(WORDS, (d @ q).softmax(0).tolist(), strict=True):
        if word.isalpha():  # Punctuation draws attention, but is no candidate.
            expected[word] += weight
    check(reader, dict(expected))


@pytest.mark.parametrize(
    ("name", "gate"),
    [("product", lambda d, q: d * q), ("sum", lambda d, q: d + q), ("concatenation", lambda d, q: torch.cat([d, q]))],
)
def test_gated_attention(name, gate):
    settings = [f"model.gate={name}", "model.features=false", "model.question_match=true", "embedding.scale=1"]
    reader = reader_for([ONE], "model=gated_attention", "task.continued=false", *settings)
    x = embed(reader, WORDS)
    for k in range(2):
        d, q = encode(reader.passage_encoders[k], x), encode(reader.question_encoders[k], embed(reader, ASKED))
        x = torch.stack([gate(d_i, (q @ d_i).softmax(0) @ q) for d_i in d])
    x = torch.cat([x, reader.question_match.weight[[int(word in ASKED) for word in WORDS]]], 1)
    d, q = encode(reader.passage_encoders[2], x), encode(reader.question_encoders[2], embed(reader, ASKED))
    expected = Counter()
    for word, d_i in zip(WORDS, d, strict=True):
        if word.isalpha():
            expected[word] += math.exp(d_i @ q[ASKED.index("___")])
    check(reader, {word: weight / expected.total() for word, weight in expected.items()})


@pytest.mark.parametrize("output", ["table", "embedding", "encoder"])
def test_stanford(output):
    reader = reader_for([ONE], "model=stanford", f"model.output={output}", "model.features=false", "embedding.scale=1")
    d, q = (
        encode(reader.passage_encoder, embed(reader, WORDS)),
        final(encode(reader.question_encoder, embed(reader, ASKED))),
    )
    c = (d @ reader.bilinear.weight @ q / 16).softmax(0) @ d

    def logit(words):
        if output == "table":
            row = reader.table.weight[reader.indexing.vocabulary.ids(words)].mean(0)
            return row[:-1] @ c + row[-1]
        vectors = embed(reader, words)
        e = vectors.mean(0) if output == "embedding" else final(encode(reader.question_encoder, vectors))
        return e @ reader.projection.weight @ c

    def expected(candidates):
        return dict(
            zip(candidates, torch.stack([logit(a.split()) for a in candidates]).softmax(0).tolist(), strict=True)
        )

    check(reader, expected(["ada", "met", "bo", "and", "cy"]))
    phrases = ["bo met cy", "cy met bo", "again"]
    assert ranking(reader, example(ONE.context, ONE.question, candidates=phrases)) == pytest.approx(
        expected(phrases), abs=1e-5
    )


def test_a_continued_passage_ends_in_the_question_and_its_state_at_the_blank_joins_the_query():
    reader = reader_for([ONE], "model=gated_attention", "model.hops=1", "model.features=false", "model.discourse=false")
    story = [*WORDS, *ASKED[1:-1]]
    d, q = (
        encode(reader.passage_encoders[0], embed(reader, story)),
        encode(reader.question_encoders[0], embed(reader, ASKED)),
    )
    expected = Counter()
    for word, d_i in zip(WORDS, d, strict=False):
        if word.isalpha():
            expected[word] += math.exp(d_i @ (q[ASKED.index("___")] + d[story.index("___")]))
    check(reader, {word: weight / expected.total() for word, weight in expected.items()})


def test_discourse_features_and_linked_mentions():
    asked = example('Go, Al," said Bo. Cy left.', '"Stop, Cy and ___')
    reader = reader_for([asked], "model=gated_attention")
    batch = batch_of(reader, [asked]).inputs
    hot = reader.discourse(batch.passage, batch.question)[0, :16].split(reader.discourse.levels.tolist(), 1)
    quoted, quotations, sentences, _, others, last, _, speaker, voices = (
        "".join(map(str, f.argmax(1).tolist())) for f in hot
    )
    # go , al , '' said bo . cy left . `` stop , cy and
    assert (quoted, quotations, sentences) == ("1111000000011111", "1111111111100000", "2222222111000000")
    assert (others, last) == ("0202000110100210", "1010111001111111")
    assert (speaker[6], speaker[8], voices[2], voices[6], voices[8]) == ("1", "0", "1", "2", "3")

    states, link = torch.randn(*batch.mentions.shape, 256), reader.mentions[0]
    linked, share = link(states, batch.passage)[0], link.share.sigmoid()
    torch.testing.assert_close(linked[8], states[0, 8] + share * (states[0, 14] - states[0, 8]) / 2)
    torch.testing.assert_close(linked[6], states[0, 6])


def test_word_features():
    batch = batch_of(reader_for([example("x", "___")], "model=attention_sum"), [ONE]).inputs  # Every word is unseen.
    features = word_features(batch.passage, batch.question, batch.blank)[0, :9].T.tolist()
    assert features[0] == [0, 1, 1, 0, 0, 1, 1, 0, 0]
    assert features[1] == pytest.approx([WORDS.count(word) / 9 for word in WORDS])
    assert features[2] == pytest.approx([WORDS.index(word) / 9 for word in WORDS])
    assert features[3] == [0, 0, 0.5, 0, 0, 0, 0, 1, 0]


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


@pytest.fixture
def language_model(tiny_transformers):
    return reader_for([ONE], "model=language_model", f"model.pretrained={tiny_transformers / 'causal'}")


def test_the_language_model_writes_the_whole_next_word(language_model):
    model, tokenizer = language_model.pretrained.model, language_model.pretrained.tokenizer
    asked = [example("Mary went to the garden. " * (1 + n % 3), f"John took the {n} ___") for n in range(12)]
    answers = [item.prediction.answer for item in language_model.answer([batch_of(language_model, asked)])]
    for one, answer in zip(asked, answers, strict=True):
        ids = prompt = tokenizer(f"{one.context} {one.question[:-4]}")["input_ids"]
        for _ in range(12):
            ids = [*ids, int(model(torch.tensor([ids])).logits[0, -1].argmax())]
        assert answer == pieces(tokenizer.decode(ids[len(prompt) :]))[0]
    assert any(len(tokenizer(answer)["input_ids"]) > 2 for answer in answers)


def test_the_language_model_weighs_candidates_by_the_whole_sentence(language_model):
    model, tokenizer = language_model.pretrained.model, language_model.pretrained.tokenizer
    candidates, totals = ["garden", "old cellar", "map"], []
    for candidate in candidates:
        ids = torch.tensor([tokenizer(f"Mary ran. She is in the {candidate} now.")["input_ids"]])
        totals.append(-model(ids, labels=ids).loss * (ids.shape[1] - 1))
    got = ranking(language_model, example("Mary ran.", "She is in the ___ now.", candidates=candidates))
    assert [math.log(got[c]) for c in candidates] == pytest.approx(
        torch.stack(totals).log_softmax(0).tolist(), abs=1e-3
    )
    assert not language_model.tally
    ranking(language_model, example("Mary ran. " * 99, "She is in the ___"))
    assert language_model.tally.total() == 1


def test_contextual_vectors_are_aligned_to_our_tokens_across_windows(tiny_transformers):
    words = [f"{word}{n}" for n in range(12) for word in ("garden", "x")]
    short, long = example(" ".join(words[:3]), "___"), example(" ".join(words), "___")
    reader = reader_for(
        [long], "model=attention_sum", "embedding=transformer", f"embedding.name={tiny_transformers / 'encoder'}"
    )
    part = reader.embedder.parts["contextual"]
    model, tokenizer = part.pretrained.model, part.pretrained.tokenizer
    split = [tokenizer(f" {word}", add_special_tokens=False)["input_ids"] for word in words]
    windows = batch_of(reader, [short, long]).inputs.passage.views["contextual"]
    assert len(windows.subwords) > 3

    states = model(torch.tensor([[0, *split[0], *split[1], *split[2], 1]])).last_hidden_state[0, 1:-1]
    expected = [chunk.mean(0) for chunk in states.split([len(ids) for ids in split[:3]])]
    torch.testing.assert_close(part(windows)[0, :3], torch.stack(expected))
    for place, ids in enumerate(split):  # Each piece is taken from exactly one window.
        assert windows.subwords[windows.tokens == windows.counts.shape[1] + place].tolist() == ids
    assert not any("contextual" in name for name in reader.state_dict())
