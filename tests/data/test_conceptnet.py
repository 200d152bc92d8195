"""Reading, compiling and searching graphs."""

import gzip
import json
import math
import pickle
import shutil
from argparse import Namespace
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_zoo.cli.paths import paths as paths_command
from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.conceptnet import Graph, PathFinder, stop_words
from qa_zoo.data.conceptnet.pruning import hub_score
from qa_zoo.data.example import SPLITS
from qa_zoo.data.sources.graph_stories import GraphStories
from qa_zoo.data.sources.wikihop import WikiHop
from qa_zoo.data.text.tokenizer import count_words, words
from qa_zoo.errors import InputError
from tests.helpers import read, stories, write, write_rows

EDGES = [("IsA", "cat", "animal"), ("AtLocation", "cat", "café"), ("UsedFor", "tin_opener", "cat's_food")]
URIS = [(f"/r/{relation}", f"/c/en/{head}/n/wikt/en_1", f"/c/en/{tail}") for relation, head, tail in EDGES]
FOREIGN = [("/r/Synonym", "/c/en/cat", "/c/fr/chat"), ("/r/ExternalURL", "/c/en/cat", "http://a.example/cat")]


def lines(rows, separator="\t", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def dump(rows):
    return lines((f"/a/[{','.join(row)}]", *row, '{"weight": 1.0}') for row in rows)


def listed(graph):
    """Each head's edges, in order."""
    return {
        " ".join(graph.words(head)): [
            (graph.relations[kind], " ".join(graph.words(tail)))
            for kind, tail in zip(graph.kinds[own], graph.tails[own], strict=True)
        ]
        for head in range(len(graph.keys))
        if len(graph.tails[own := graph.leaving(head)])
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("assertions.csv", dump(URIS)),
        ("a.tsv", lines(EDGES)),
        ("a.txt", "\ufeff" + lines(EDGES, " ; ", "\r\n\r\n").upper().replace("_", " ")),
        ("a.csv", lines(((head, relation, tail) for relation, head, tail in EDGES), ",")),
        ("a.csv", "My graph\n\nTail,Weight,Head,Relation\n" + lines(((t, "1", h, r) for r, h, t in EDGES), ",")),
        ("a.jsonl", "".join(json.dumps({"rel": r, "arg1": h, "arg2": t}) + "\n" for r, h, t in URIS)),
    ],
)
def test_every_layout_gives_the_same_graph(name, text):
    graph = Graph.find(write(name, text))
    assert listed(graph) == {
        "cat": [("<isa>", "animal"), ("<atlocation>", "café")],
        "tin opener": [("<usedfor>", "cat 's food")],
    }
    assert graph.digest == Graph.of(EDGES).digest != Graph.of(EDGES[::-1]).digest


def test_it_is_found_like_any_source_and_what_is_left_out_is_counted(monkeypatch):
    Path("data/conceptnet").mkdir(parents=True)
    Path("data/conceptnet/assertions.csv.gz").write_bytes(gzip.compress(dump(FOREIGN + URIS[:2]).encode()))
    write("data/conceptnet/more.tsv", lines(EDGES[1:]))
    write("data/conceptnet/README.txt", "Edges.")
    rows = [{"rel": relation, "arg1": head, "arg2": tail, "lang": "en"} for relation, head, tail in URIS + FOREIGN]
    write_rows("hub/conceptnet5/train-0.parquet", rows)
    files = "[{split: train, path: conceptnet5/train-*}]"
    write("hub/README.md", f"---\nconfigs:\n- {{config_name: conceptnet5, data_files: {files}}}\n---\n")
    monkeypatch.setattr("qa_zoo.data.conceptnet.graph.HUB", str(Path("hub").absolute()))
    others = [Graph.find(), Graph.find("hub"), Graph.find(shutil.make_archive("packed", "zip", "data"))]

    monkeypatch.setenv("QA_ZOO_DATA", "data")
    graph = Graph.find()
    assert graph.tally == {
        "edges were left out, as they are not between English concepts": 2,
        "edges were left out, as they repeat others": 1,
    }
    assert listed(graph) == listed(Graph.of(EDGES))
    assert [other.digest for other in others[:2]] == [graph.digest] * 2
    assert len(others[2].tails) == len(EDGES)


def test_it_is_compiled_once_for_each_content(monkeypatch):
    path = write("a.tsv", lines([("IsA", "compiled", "once")]))
    first = Graph.find(path)
    assert isinstance(first.tails.base, np.memmap)
    with monkeypatch.context() as patch:
        patch.setattr(Graph, "of", None)
        assert Graph.find(shutil.copy(path, "b.tsv")).digest == first.digest
    assert listed(Graph.find(write("a.tsv", lines([("IsA", "compiled", "twice")])))) != listed(first)


def test_a_saved_graph_needs_nothing_else():
    Graph.of(EDGES).save(folder := Path("model/graph"))
    opened = Graph.open(folder)
    opened.save(folder)
    for graph in (opened, Graph.find(str(folder)), pickle.loads(pickle.dumps(opened))):
        assert (listed(graph), graph.digest) == (listed(Graph.of(EDGES)), Graph.of(EDGES).digest)
    damaged = shutil.copytree(folder, Path("damaged"))
    (damaged / "tails.npy").write_bytes((folder / "tails.npy").read_bytes()[:-4])
    with pytest.raises(InputError, match="Cannot open the graph in damaged"):
        Graph.open(damaged)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "neither ConceptNet's dump nor triples"),
        ("cat\tlikes\tfish\n", "give it a header"),
        (lines(EDGES) + "IsA\tdog\n", "line 4: expected a relation, a head and a tail"),
        ("My graph\n" + lines(EDGES), "line 1: .* add a header"),
        (dump(URIS)[:-40], "line 3: expected an assertion's five fields"),
        (dump(URIS).replace("\t", ";"), "as it was downloaded"),
        (dump(FOREIGN), "no edges between English concepts"),
    ],
)
def test_each_refusal_names_its_cause(text, message):
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        Graph.find(write("bad.csv", text))


def found(edges, question, context, stopped=(), **options):
    """Search edges such as `a>b`, or `a>b>HasA`, and give each path's concepts."""
    graph = Graph.of(((*parts, "IsA")[2], *parts[:2]) for parts in (edge.split(">") for edge in edges.split()))
    paths = PathFinder(graph, stopped, **options).paths(question.split(), context.split())
    return {" ".join(word for word in path if not word.startswith("<")) for path in paths}


def test_each_depth_has_its_condition():
    edges = "q>a q>absent q>the q>q the>a a>once a>b b>the b>b b>out out>absent out>once once>a"
    assert found(edges, "the q", "the the q a once b b", ["the"]) == {"q a", "q a b", "q a b out", "q a b out once"}


def test_a_phrase_is_grounded_by_whole_words_and_need_not_recur():
    assert found("q>a_car q>a a>the_cart", "q", "a cart the cart", ["the"]) == {"q a", "q a the cart"}


def test_the_most_frequent_children_are_kept_unless_another_leads_further():
    edges, context = "q>a a>b a>c a>d", "a b b c c c d d d d"
    assert found(edges, "q", context) == {"q a", "q a c", "q a d"}
    assert found(f"{edges} b>x", "q", context) == {"q a", "q a b", "q a b x", "q a d"}


def test_the_code_prefers_hubs_and_the_paper_concepts_that_little_else_reaches():
    edges = "q>a a>b b>x b>y b>z x>m x>n y>m y>n m>x n>x m>y"
    outside = [{path[-1] for path in found(edges, "q", "a b b", rule=r) if len(path) == 7} for r in ("code", "paper")]
    assert outside == [{"x", "y"}, {"y", "z"}]
    assert hub_score(510, 1, 1) < 8 <= hub_score(511, 1, 1)
    assert hub_score(5, 3, 2) == pytest.approx(math.log((5 * 3 + 1) / 4) / math.log(4))


def test_an_edge_met_again_is_counted_and_not_added():
    assert found("q>a q>b a>c b>c c>x", "q q", "a b c c") == {"q a", "q b", "q a c", "q b c", "q a c x"}
    edges = "q>a a>b b>x b>y b>z x>m x>n y>m y>n y>o z>m z>n z>o"
    assert found(edges, "q", "a b b") == {"q a", "q a b", "q a b y", "q a b z"}
    assert found(f"{edges} b>y>HasA", "q", "a b b") == {"q a", "q a b", "q a b x", "q a b z"}
    twice = Graph.of([("HasA", "q", "a"), ("IsA", "q", "a")])
    assert PathFinder(twice, []).paths(["q"], ["a"]) == [["q", "<hasa>", "a"]]


@pytest.mark.parametrize(("earlier", "degree", "is_reached"), [(497, 9, True), (498, 510, False), (498, 511, True)])
def test_after_500_edges_only_hubs_are_taken(earlier, degree, is_reached):
    edges = ["q>a a>b", *(f"b>n{n}" for n in range(earlier)), "b>last", *(f"last>m{n}" for n in range(degree))]
    assert ("q a b last" in found(" ".join(edges), "q", "a b b")) == is_reached


CONCEPTS = st.sampled_from("abcdefgh")
TEXTS = st.lists(CONCEPTS, max_size=14)


@given(
    st.lists(st.tuples(st.sampled_from(["IsA", "HasA"]), CONCEPTS, CONCEPTS), min_size=15, max_size=40),
    st.lists(st.tuples(TEXTS, TEXTS), min_size=2, max_size=3),
    st.sampled_from(["code", "paper"]),
)
def test_paths_are_grounded_walks_that_depend_on_their_example_alone(edges, asked, rule):
    graph, real = Graph.of(edges), {(f"<{relation.lower()}>", head, tail) for relation, head, tail in edges}
    used = PathFinder(graph, ["h"], rule, limit=1000)
    for question, context in asked:
        paths = used.paths(question, context)
        assert paths == PathFinder(graph, ["h"], rule, limit=1000).paths(question, context)
        assert len(set(map(tuple, paths))) == len(paths)
        firsts = {(h, t) for _, h, t in edges if h in question and t in context and h != t and "h" not in (h, t)}
        assert {(path[0], path[2]) for path in paths} == firsts
        for path in paths:
            assert {(kind, *ends) for kind, ends in zip(path[1::2], pairwise(path[::2]), strict=True)} <= real
            assert "h" not in path
            assert len(path) == 3 or (path[:-2] in paths and len(path) <= 9)
            assert context.count(path[-1]) >= {3: 1, 5: 2, 7: 0, 9: 1}[len(path)]
        branches = Counter(tuple(path[:-2]) for path in paths if len(path) > 3)
        assert all(count <= (1 if rule == "code" and len(stem) == 7 else 2) for stem, count in branches.items())


def test_the_seed_chooses_forty():
    context = " ".join(f"n{number}" for number in range(60))
    edges = " ".join(f"q>{word}" for word in context.split())
    one, again, other = (found(edges, "q", context, seed=seed) for seed in (0, 0, 1))
    assert one == again != other
    assert len(one) == len(other) == 40


def test_stop_words_are_the_commonest_tokens_but_for_pronouns():
    counts = {"she": 99, "zero": 0} | {f"w{number}": number for number in range(1, 60)}
    assert set(stop_words(counts)) == {f"w{number}" for number in range(16, 60)}
    assert "city" in stop_words(counts, WikiHop())
    examples = stories(5) + read(GraphStories(train_size=20), "train")
    table = Table.of(examples, lambda e: Features({"a": words(e.context), "b": ["asked"] * 9}, {}, True))
    assert stop_words(table) == stop_words(count_words(example.context for example in examples))


def test_graph_stories_are_answered_by_the_graph_and_by_nothing_else():
    source = GraphStories(train_size=600, evaluation_size=50)
    finder = PathFinder(Graph.find(source=source), stop_words({}, source))
    concepts, places = [], Counter()
    for example in (example for split in SPLITS for example in read(source, split)):
        question, story = words(example.question), words(example.context)
        (asked,), things = ([word for word in text if word not in source.stop_words] for text in (question, story))
        ((head, _, tail),) = finder.paths(question, story)
        assert (head, tail) == (asked, example.answers[0].text)
        concepts += [asked, *things]
        places[things.index(tail)] += 1
    assert len(set(concepts)) == len(concepts) == 700 * 7
    assert all(90 < places[place] < 145 for place in range(6))


def test_the_command_lists_paths_or_says_that_there_are_none(capsys):
    given = {"conceptnet": write("a.tsv", lines(EDGES)), "rule": "code", "seed": 0, "question": "Where is the Cat?"}
    paths_command(Namespace(**given, passage=["An animal", "sat in a café."], json=False))
    assert capsys.readouterr().out == "cat <atlocation> café\ncat <isa> animal\n"
    paths_command(Namespace(**given, passage=["Nobody came."], json=True))
    printed = capsys.readouterr()
    assert json.loads(printed.out) == []
    assert "None of 3 edges" in printed.err
