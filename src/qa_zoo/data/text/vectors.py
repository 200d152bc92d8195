"""Pretrained word vectors in the text format of GloVe, word2vec and fastText."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qa_zoo.data.io import archives
from qa_zoo.errors import InputError

_HUB_ID, _HUB_FILE = "stanfordnlp/glove", "glove.6B.zip"
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_WORD2VEC_BINARY = re.compile(
    rb"\d+ \d+\n\S+ [^\n]{0,64}[^\s -~]"
)  # A header, a word, and then bytes that are no text.

Vectors = dict[str, NDArray[np.float32]]


def locate_glove(path: str | None) -> Path:
    """Find the vectors: `path`, else `$QA_ZOO_DATA/glove`, else the hub's copy."""
    if found := archives.local_copy("glove", path):
        return found
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(_HUB_ID, _HUB_FILE))
    except Exception as error:  # Network and hub failures share no base class.
        raise InputError(
            f"Cannot fetch {_HUB_FILE} of {_HUB_ID} from the hub ({type(error).__name__}). "
            "Set embedding.path to a file of vectors, or put one in $QA_ZOO_DATA/glove."
        ) from error


def read_vectors(path: Path, dimensions: int, words: Sequence[str] = (), first: int = 0) -> Vectors:
    """Read the vectors of `words`, in any letter case, or else those of the file's `first` words.

    `dimensions` chooses where `path` holds several files.
    """
    pattern = rf"\.{dimensions}d\b.*\.txt$"
    if path.is_dir():
        found = list(archives.Listing(path, r"\.(txt|vec|zip)$") or archives.Listing(path, r"\.bin$"))
        found = [file for file in found if re.search(pattern, archives.plain_name(file.name))] or found
        if len(found) != 1:
            raise InputError(f"{path} holds {len(found)} files of vectors. Set embedding.path to the one to use.")
        path = found[0]
    for member in archives.members(path, pattern):
        return _parse(member, set(words), first)
    raise InputError(f"{path} holds no file like glove.6B.{dimensions}d.txt. Set embedding.dimensions to one it has.")


def _refuse_binary(member: archives.Member) -> None:
    if member.head.startswith(_FASTTEXT_MAGIC):
        raise InputError(f"{member.label} is a binary fastText model. Give the .vec file that comes with it.")
    if _WORD2VEC_BINARY.match(member.head):
        raise InputError(
            f"{member.label} is in word2vec's binary format. Save it as text, as with gensim's "
            "save_word2vec_format(path, binary=False)."
        )


def _parse(member: archives.Member, wanted: set[str], first: int) -> Vectors:
    _refuse_binary(member)
    member.encoding = archives.UTF8
    vectors: Vectors = {}
    width = 0
    for number, line in member.lines():
        if not width and (header := re.fullmatch(r"\d+ (\d+) *", line)):  # word2vec's and fastText's
            width = int(header[1])
            continue
        width = width or len(line.encode().split()) - 1
        word = line.lstrip(" \t").partition(" ")[0].partition("\t")[0]
        if first and len(vectors) == first:
            break
        if not vectors or ((first or word.lower() in wanted) and (word == word.lower() or word.lower() not in vectors)):
            # Some of GloVe's words hold spaces. One of fastText's is a no-break space, at which only `str` splits.
            spelling, *numbers = line.encode().rsplit(maxsplit=width)
            word = spelling.decode()
            try:
                vector = np.array(numbers, np.float32)
                if not width or len(vector) != width or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError as error:
                raise InputError(f"{member.label}, line {number}: expected a word and then its vector.") from error
            vectors[word.lower()] = vector
    if not (kept := {word: vector for word, vector in vectors.items() if first or word in wanted}):
        raise InputError(f"{member.label} has a vector for none of the training words.")
    return kept
