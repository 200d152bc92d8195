"""Scoring the trees that grow from a question's words, and cutting them back."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from qa_zoo.data.conceptnet.graph import Graph

Rule = Literal["code", "paper"]
"""Whose scores: those of the authors' code, or those that their paper describes."""

OUTSIDE = 3  # The depth at which a concept need not be in the context.
_CHILDREN_KEPT: dict[Rule, tuple[int, ...]] = {"code": (2, 2, 1, 0), "paper": (2, 2, 2, 0)}


@dataclass(slots=True, eq=False)
class Node:
    """An edge of a tree.

    Attributes:
        kind: The relation by which it was first reached.
        tail: The concept that it leads to.
        score: At first that concept's frequency in the context, or at the depth `OUTSIDE` its out-degree.
        count: How often its head and tail were met at its depth.
        children: The edges that go on from it.
    """

    kind: int
    tail: int
    score: float
    count: int = 1
    children: list["Node"] = field(default_factory=list)


def hub_score(degree: float, count: int, parent_count: int) -> float:
    """Give the score that the authors' code calls PMI. It grows with the concept's out-degree."""
    repeats = count + parent_count - 2
    return math.log((max(1, degree) * max(1, repeats) + 1) / (count + 1)) / math.log(count + 1)


def prune(roots: Sequence[Node], graph: Graph, rule: Rule) -> None:
    """Score each tree from its leaves up, and leave every node only its best children."""
    if rule == "paper":
        _score_by_pmi(roots, graph)
    else:
        for _, parent in _inner(roots):
            for node in parent.children:
                node.score = hub_score(node.score, node.count, parent.count)
    for root in roots:
        _keep_best(root, _CHILDREN_KEPT[rule])


def _inner(roots: Sequence[Node]) -> Iterator[tuple[int, Node]]:
    """Yield the nodes whose children are at the depth `OUTSIDE`, each after the number of paths that end in it."""
    return ((root.count * node.count, node) for root in roots for node in root.children)


def _score_by_pmi(roots: Sequence[Node], graph: Graph) -> None:
    """Give normalised PMI between a path and its next concept. A path's probability is its share of those as long."""
    shorter = sum(paths for paths, _ in _inner(roots))
    longer = sum(paths * node.count for paths, parent in _inner(roots) for node in parent.children)
    for paths, parent in _inner(roots):
        reaching = graph.in_degrees[[node.tail for node in parent.children]] / len(graph.keys)
        for node, concept in zip(parent.children, reaching.tolist(), strict=True):
            joint = paths * node.count / longer
            node.score = math.log(joint / (concept * paths / shorter)) / -math.log(joint) if joint < 1 else 1.0


def _keep_best(node: Node, kept: tuple[int, ...]) -> float:
    """Give the mean score of the children kept. A child scores its softmax among its siblings, plus that mean."""
    if not (children := node.children):
        return 0.0
    highest = max(child.score for child in children)
    weights = [math.exp(child.score - highest) for child in children]
    total, below = sum(weights), kept[1:]
    scores = [weight / total + _keep_best(child, below) for weight, child in zip(weights, children, strict=True)]
    best = heapq.nlargest(kept[0], range(len(scores)), scores.__getitem__)
    node.children = [children[place] for place in best]
    return sum(scores[place] for place in best) / len(best)
