"""A graph as a few flat arrays, compiled once and then opened by memory map."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from qa_zoo.data.cache import store
from qa_zoo.data.cache.code_hash import code_hash
from qa_zoo.data.conceptnet import edges
from qa_zoo.data.conceptnet.edges import Edge, HasEdges
from qa_zoo.data.io import archives
from qa_zoo.data.io.records import Hub
from qa_zoo.data.text import tokenizer
from qa_zoo.errors import InputError
from qa_zoo.terminal import track

FORMAT = 1
HUB = "conceptnet5/conceptnet5"

_INDEX = "graph.json"
_ARRAYS = ("keys", "spelling", "spelling_starts", "edge_starts", "tails", "kinds", "in_degrees")
_MULTIPLIER, _MODULUS = 0x9E3779B97F4A7C15, 1 << 64
_ADVICE = "Set data.conceptnet to the release's assertions or a file of triples, or put one in $QA_ZOO_DATA/conceptnet."


def _word_key(word: str) -> int:
    return xxhash.xxh3_64_intdigest(word.encode(errors="replace"))


def _key(phrase: Sequence[str]) -> int:
    """Hash words so that a text's phrases can all be hashed at once, one length after another."""
    return reduce(lambda key, word: (key * _MULTIPLIER + _word_key(word)) % _MODULUS, phrase, 0)


@dataclass(eq=False, repr=False)
class Graph:
    """Directed edges between concepts, which are numbered in the order of their hashes.

    Attributes:
        keys: Each concept's hash.
        spelling: The concepts' words, between spaces, end to end in UTF-8.
        spelling_starts: Where each concept begins in `spelling`, and where the last ends.
        edge_starts: Likewise for the edges that leave each concept, which keep their file's order.
        tails: The concept to which each edge leads.
        kinds: Each edge's place in `relations`.
        in_degrees: How many edges lead to each concept.
        relations: Words such as `<isa>`, which the tokeniser cannot produce.
        longest: The most words that any concept has.
        tally: What was left out, and why.
        digest: A hash of the edges, equal for equal edges whatever format they came in.
    """

    keys: NDArray[np.uint64]
    spelling: NDArray[np.uint8]
    spelling_starts: NDArray[np.int64]
    edge_starts: NDArray[np.int64]
    tails: NDArray[np.int32]
    kinds: NDArray[np.int32]
    in_degrees: NDArray[np.int32]
    relations: list[str]
    longest: int
    tally: dict[str, int] = field(default_factory=dict)
    digest: str = ""

    @classmethod
    def find(cls, path: str | None = None, source: object = None) -> Self:
        """Open `path`, else the graph that `source` comes with, else `$QA_ZOO_DATA/conceptnet`, else the hub's.

        A path may be a file, an archive, a folder whose files are pooled, or what `save` wrote.
        """
        if path is None and isinstance(source, HasEdges):
            return cls.of(source.edges())
        tally: Counter[str] = Counter()
        if (local := archives.local_copy("conceptnet", path)) is None:
            hub = Hub(HUB, "conceptnet5", None, _ADVICE)
            content, found = hub.digest("train"), edges.of_rows(hub.rows("train"), tally)
        elif (local / _INDEX).exists():
            return cls.open(local)
        else:
            listed = archives.Listing(local, edges.FILES) or archives.Listing(local, archives.ARCHIVE)
            paths = [path for path in listed or [local] if path.is_file()]
            content, members = archives.digest(paths), archives.members_of(paths, edges.FILES)
            found = chain.from_iterable(edges.read(member, tally) for member in members)

        def write(draft: Path) -> None:
            cls.of(track(found, "Compiling ConceptNet"), tally, str(local or HUB)).save(draft)

        key = xxhash.xxh3_64_hexdigest((code_hash(cls) + content).encode())
        return store.open_entry(f"conceptnet-{key}", write, cls.open)

    @classmethod
    def of(cls, given: Iterable[Edge], tally: Counter[str] | None = None, label: str = "The graph") -> Self:
        """Compile edges in memory. Concepts are tokenised as passages are, and a repeated edge counts once."""
        tally = Counter() if tally is None else tally
        terms: defaultdict[str, int] = defaultdict(count().__next__)
        names: defaultdict[str, int] = defaultdict(count().__next__)
        numbered = array("i")
        for relation, head, tail in given:
            numbered.extend((names[relation], terms[head], terms[tail]))
        if not numbered:
            raise InputError(f"{label} holds no edges between English concepts. {_ADVICE}")

        phrases = [" ".join(tokenizer.words(term.replace("_", " "))) for term in terms]
        every_key = np.fromiter((_key(phrase.split()) for phrase in phrases), np.uint64)
        keys, first, concept = np.unique(every_key, return_index=True, return_inverse=True)
        spelt = [phrases[term].encode(errors="replace") for term in first.tolist()]
        relations, kind = np.unique([f"<{edges.relation_name(name)}>" for name in names], return_inverse=True)

        triples = np.frombuffer(numbered, np.int32).reshape(-1, 3)
        kinds, heads, tails = kind[triples[:, 0]], concept[triples[:, 1]], concept[triples[:, 2]]
        order = np.lexsort((kinds, tails, heads))
        is_new = np.any([np.diff(column[order], prepend=-1) for column in (kinds, tails, heads)], 0)
        kept = np.sort(order[is_new])
        kept = kept[heads[kept].argsort(kind="stable")]
        tally["edges were left out, as they repeat others"] += len(triples) - len(kept)

        graph = cls(
            keys=keys,
            spelling=np.frombuffer(b"".join(spelt), np.uint8),
            spelling_starts=np.cumsum([0, *map(len, spelt)], dtype=np.int64),
            edge_starts=heads[kept].searchsorted(np.arange(len(keys) + 1)),
            tails=tails[kept].astype(np.int32),
            kinds=kinds[kept].astype(np.int32),
            in_degrees=np.bincount(tails[kept], minlength=len(keys)).astype(np.int32),
            relations=relations.tolist(),
            longest=1 + max(phrase.count(" ") for phrase in phrases),
            tally=dict(+tally),
        )
        digest = xxhash.xxh3_128(" ".join(graph.relations).encode())
        for name in _ARRAYS:
            digest.update(getattr(graph, name).data)
        graph.digest = digest.hexdigest()
        return graph

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Map what `save` wrote."""
        try:
            index = json.loads((folder / _INDEX).read_text())
            if index.pop("format") != FORMAT:
                raise ValueError("another version of qa_zoo wrote it")
            arrays: dict[str, Any] = {name: np.asarray(np.load(folder / f"{name}.npy", "r")) for name in _ARRAYS}
            return cls(**arrays, **index)
        except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"Cannot open the graph in {folder} ({error}). Copy it again.") from error

    def save(self, folder: Path) -> None:
        """Write the graph into a folder, which is then all that `open` needs."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in _ARRAYS:
            np.save(draft := folder / "draft.npy", getattr(self, name))
            draft.replace(folder / f"{name}.npy")  # Writing in place would pull the file from under whoever maps it.
        described = {name: value for name, value in vars(self).items() if name not in _ARRAYS}
        (folder / _INDEX).write_text(json.dumps({"format": FORMAT} | described))

    def __repr__(self) -> str:
        return f"Graph({len(self.keys):,} concepts, {len(self.tails):,} edges, {self.digest})"

    def words(self, concept: int) -> list[str]:
        """Spell a concept."""
        start, end = self.spelling_starts[concept : concept + 2].tolist()
        return self.spelling[start:end].tobytes().decode().split()

    def leaving(self, concept: int) -> slice:
        """Say which of `tails` and `kinds` are a concept's."""
        return slice(*self.edge_starts[concept : concept + 2].tolist())

    def mentions(self, text: Sequence[str], longest: int | None = None) -> Iterator[tuple[int, int, int]]:
        """Yield each concept that some words spell, with its start and end among them. Shorter ones come first."""
        singles = phrases = np.fromiter(map(_word_key, text), np.uint64)
        for length in range(1, min(longest or self.longest, len(text)) + 1):
            nearest = self.keys.searchsorted(phrases) % len(self.keys)
            starts = np.flatnonzero(self.keys[nearest] == phrases)
            yield from zip(nearest[starts].tolist(), starts.tolist(), (starts + length).tolist(), strict=True)
            phrases = phrases[:-1] * np.uint64(_MULTIPLIER) + singles[length:]
