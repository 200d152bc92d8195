"""Parts of speech, named entities and lemmas, from spaCy."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from qa_zoo.errors import InputError

TAGS, ENTITIES = 64, 32  # The most kinds of each that a pipeline may have, "none" included.


class Tags(NamedTuple):
    """For each token: its tag's and its entity's numbers among the pipeline's labels, 0 for none, and its lemma."""

    parts_of_speech: list[int]
    entities: list[int]
    lemmas: list[str]


@cache
def _pipeline(name: str) -> tuple[Any, dict[str, int], dict[str, int]]:
    try:
        import spacy

        pipeline = spacy.load(name, exclude=["parser", "senter"])
        labels = (pipeline.get_pipe(part).labels for part in ("tagger", "ner"))
        tags, entities = ({label: number for number, label in enumerate(own, 1)} for own in labels)
    except (ImportError, OSError, KeyError) as error:
        raise InputError(
            f"task.tagger={name} needs spaCy and a pipeline of that name with a tagger and an entity recogniser: "
            "pip install 'qa-zoo[spacy]' && python -m spacy download en_core_web_sm"
        ) from error
    if len(tags) >= TAGS or len(entities) >= ENTITIES:
        raise InputError(f"{name} has more than {TAGS - 1} tags or {ENTITIES - 1} kinds of entity. Choose another.")
    return pipeline, tags, entities


def tag(pieces: Sequence[str], name: str) -> Tags:
    """Tag our own tokens, so that nothing has to be aligned."""
    pipeline, tags, entities = _pipeline(name)
    from spacy.tokens import Doc

    tokens = pipeline(Doc(pipeline.vocab, words=[piece.encode(errors="replace").decode() for piece in pieces]))
    return Tags(
        [tags.get(token.tag_, 0) for token in tokens],
        [entities.get(token.ent_type_, 0) for token in tokens],
        [(token.lemma_ or token.text).lower() for token in tokens],
    )
