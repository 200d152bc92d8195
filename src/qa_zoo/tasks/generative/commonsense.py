"""Write an answer with the help of ConceptNet's paths from the question's words into the passage."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import PositiveInt
from torch.nn.functional import pad

from qa_zoo.data import conceptnet
from qa_zoo.data.batches import Rows
from qa_zoo.data.cache.table import Features, Table
from qa_zoo.data.conceptnet import Graph, PathFinder, Rule
from qa_zoo.data.evidence import Evidence, Ranking
from qa_zoo.data.example import Example
from qa_zoo.data.sources.base import Source
from qa_zoo.layers.decoding import Phrases
from qa_zoo.tasks.generative.base import Explained, GenerationBatch, GenerationTask, phrase_words, phrases


class CommonsenseTask(GenerationTask):
    """Finds no paths until it has stop words and has been told to `connect`.

    Attributes:
        stop_words: Words that are no concepts. Training fills them in.
        rule: Whose scores prune the paths.
        max_paths: How many of those that remain are drawn.
        max_path: The tokens that are read of each.
        path_seed: For the draw.
        graph: The graph's digest.
        finder: Holds the graph itself.
    """

    __slots__ = ("_data", "finder")  # Which keeps them out of `vars`, and so out of the cache's key.

    def __init__(
        self,
        stop_words: Sequence[str] | None = None,
        rule: Rule = "code",
        max_paths: PositiveInt = 40,
        max_path: PositiveInt = 16,
        path_seed: int = 0,
        **limits: Any,
    ) -> None:
        super().__init__(**limits)
        self.stop_words = None if stop_words is None else list(stop_words)
        self.rule, self.max_paths, self.max_path, self.path_seed = rule, max_paths, max_path, path_seed
        self.graph = ""
        self.finder: PathFinder | None = None
        self._data: Callable[[], Source | None] = lambda: None

    def connect(self, graph: str | None, source: Callable[[], Source]) -> None:
        """Learn where the graph is, and how to open the data set, which may bring one of its own."""
        self._data = source
        if self.stop_words is not None:
            found = Graph.find(graph, None if graph else source())
            self.finder = PathFinder(found, self.stop_words, self.rule, self.path_seed, self.max_paths)
            self.graph = found.digest

    def save_graph(self, folder: Path) -> None:
        """Store the graph, which answering needs."""
        if self.finder:
            self.finder.graph.save(folder)

    def notes(self, validation: Table) -> list[str]:
        if not self.finder:
            return []
        graph = self.finder.graph
        counted = (f"graph: {count:,} {what}." for what, count in graph.tally.items())
        return [f"graph: {len(graph.tails):,} edges between {len(graph.keys):,} concepts.", *counted]

    def learn(self, train: Table) -> dict[str, Any]:
        learned = super().learn(train)
        if self.stop_words is None:
            learned["stop_words"] = conceptnet.stop_words(train, self._data())
        return learned

    def _extra_phrases(self, passage: list[str], question: list[str]) -> dict[str, list[list[str]]]:
        return {"paths": self.finder.paths(question, passage) if self.finder else []}

    def featurize(self, example: Example) -> Features:
        features = super().featurize(example)
        sizes = features.arrays["paths_sizes"]
        counts = {
            "questions have no path through the graph": int(bool(self.finder) and not sizes),
            "paths were cut to task.max_path tokens": sum(size > self.max_path for size in sizes),
        }
        return features._replace(counts={**features.counts, **counts})

    def collate(self, rows: Rows) -> GenerationBatch:
        paths = (pad(part, (0, self.max_path - part.shape[2])) for part in phrases(rows, "paths"))
        return super().collate(rows)._replace(paths=Phrases(*paths))

    def show(self, explained: Explained, rows: Rows) -> list[list[Evidence]]:
        shown, paths = super().show(explained, rows), phrases(rows, "paths")
        for row, shares in enumerate([] if explained.paths is None else explained.paths.tolist()):
            named = [(" ".join(phrase_words(paths, rows, row, place)), share) for place, share in enumerate(shares)]
            found = sorted((item for item in named if item[0]), key=lambda item: -item[1])
            if found:
                shown[row].append(Ranking("Paths through the graph, by the attention that they drew", found))
        return shown
