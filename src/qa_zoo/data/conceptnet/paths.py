"""Paths from a question's words through its context, as Bauer et al. 2018 select them.

A path has up to four edges: to a concept of the context, to another, to any neighbour, and back into the context.
Unlike the authors' code, we match a phrase by whole words, and follow a repeated first edge only once.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from qa_zoo.data.conceptnet.graph import Graph
from qa_zoo.data.conceptnet.pruning import OUTSIDE, Node, Rule, hub_score, prune

_DEEPEST = 4
_EDGE_BUDGET, _LEAST_HUB_SCORE = 500, 8  # Past so many edges, the authors' code leaves the context only for hubs.

Step = tuple[int, int, float]
"""An edge that may be taken: its relation, its tail, and the score that its `Node` starts with."""


class PathFinder:
    """Selects paths. What it gives depends on its own arguments and the example, never on what was asked before.

    Attributes:
        graph: Where the paths run.
        stop_words: Words that are no concepts.
        rule: How paths are scored.
        seed: Chooses among the paths that survive pruning, and their order.
        limit: The most paths that are given.
    """

    def __init__(
        self, graph: Graph, stop_words: Collection[str], rule: Rule = "code", seed: int = 0, limit: int = 40
    ) -> None:
        self.graph, self.stop_words, self.rule, self.seed, self.limit = graph, stop_words, rule, seed, limit
        self._stopped = {concept for concept, _, _ in graph.mentions(list(stop_words), 1)}
        self._context = _Context(graph, self._stopped, [])

    def paths(self, question_words: Sequence[str], context_words: Sequence[str]) -> list[list[str]]:
        """Give paths such as `["lady", "<isa>", "person", "<desires>", "good", "health"]`, prefixes included."""
        if self._context.words != (context := list(context_words)):  # A passage's questions follow one another.
            self._context = _Context(self.graph, self._stopped, context)
        asked = dict.fromkeys(concept for concept, _, _ in self.graph.mentions(question_words, 1))
        forest = _Forest(self._context, _EDGE_BUDGET if self.rule == "code" else None)
        trees = [(head, root) for head in asked if head not in self._stopped for root in forest.grow(head)]
        prune([root for _, root in trees], self.graph, self.rule)

        found = [path for head, root in trees for path in _prefixes((head,), root)]
        chance = random.Random(f"{self.seed} {list(question_words)} {self._context.text}".encode(errors="replace"))
        return [self._spelt(path) for path in chance.sample(found, min(self.limit, len(found)))]

    def _spelt(self, path: tuple[int, ...]) -> list[str]:
        words = self.graph.words(path[0])
        for kind, tail in zip(path[1::2], path[2::2], strict=True):
            words += [self.graph.relations[kind], *self.graph.words(tail)]
        return words


def _prefixes(before: tuple[int, ...], node: Node) -> Iterator[tuple[int, ...]]:
    yield (path := (*before, node.kind, node.tail))
    for child in node.children:
        yield from _prefixes(path, child)


class _Context:
    """The edges that may be taken at each depth, given one context. They are worked out on demand, and remembered."""

    def __init__(self, graph: Graph, stopped: set[int], words: list[str]) -> None:
        self.words, self.text = words, " ".join(words)
        self._graph, self._stopped = graph, stopped
        self._steps: dict[tuple[int, int], list[Step]] = {}
        counts = Counter(words)
        spelt = {concept: words[start:end] for concept, start, end in graph.mentions(words) if concept not in stopped}
        self._frequency = {concept: min(map(counts.__getitem__, own)) / len(words) for concept, own in spelt.items()}
        self._rare = {concept for concept, own in spelt.items() if len(own) == 1 and counts[own[0]] == 1}
        self._is_grounded = np.zeros(len(graph.keys), bool)
        self._is_grounded[list(spelt)] = True

    def steps(self, depth: int, head: int) -> list[Step]:
        if (found := self._steps.get((depth, head))) is None:
            found = self._steps[depth, head] = self._outward(head) if depth == OUTSIDE else self._inward(depth, head)
        return found

    def _inward(self, depth: int, head: int) -> list[Step]:
        own = self._graph.leaving(head)
        if not len(places := self._is_grounded[tails := self._graph.tails[own]].nonzero()[0]):
            return []
        return [
            (kind, tail, self._frequency[tail])
            for kind, tail in zip(self._graph.kinds[own][places].tolist(), tails[places].tolist(), strict=True)
            if tail != head and not (depth == 2 and tail in self._rare)
        ]

    def _outward(self, head: int) -> list[Step]:
        graph, own = self._graph, self._graph.leaving(head)
        degrees = graph.edge_starts[graph.tails[own] + 1] - graph.edge_starts[graph.tails[own]]
        steps = zip(graph.kinds[own].tolist(), graph.tails[own].tolist(), degrees.tolist(), strict=True)
        return [step for step in steps if step[1] != head and step[1] not in self._stopped]


class _Forest:
    """Grows one question's trees, depth first. An edge met again, among siblings or in a finished tree, is counted."""

    def __init__(self, context: _Context, budget: int | None) -> None:
        self._context, self._budget = context, budget
        self._examined = 0
        self._finished: defaultdict[tuple[int, int], dict[int, Node]] = defaultdict(dict)
        self._growing: list[tuple[tuple[int, int], dict[int, Node]]] = []

    def grow(self, head: int, depth: int = 1) -> list[Node]:
        """Give the new nodes that leave a concept, each with all that grows from it."""
        if not (steps := self._context.steps(depth, head)):
            return []
        earlier, siblings = self._finished[depth, head], dict[int, Node]()
        for kind, tail, score in steps:
            self._examined += 1
            if (met := siblings.get(tail) or earlier.get(tail)) is not None:
                met.count += 1
            elif depth != OUTSIDE or self._affords(score):
                siblings[tail] = Node(kind, tail, score, 1, self.grow(tail, depth + 1) if depth < _DEEPEST else [])
                if depth == 1:
                    self._finish_tree()
        self._growing.append(((depth, head), siblings))
        return list(siblings.values())

    def _affords(self, degree: float) -> bool:
        return self._budget is None or self._examined <= self._budget or hub_score(degree, 1, 1) >= _LEAST_HUB_SCORE

    def _finish_tree(self) -> None:
        for place, nodes in self._growing:
            self._finished[place] |= nodes
        self._growing.clear()
