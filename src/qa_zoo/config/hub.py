"""Wherever a run is taken, a hub id or a `transformers` folder serves too. This gives each a stored model's folder."""

import re
from functools import cache
from pathlib import Path

import xxhash
from filelock import FileLock

from qa_zoo.config.compose import compose
from qa_zoo.data.cache.atomic import empty_draft, publish
from qa_zoo.data.io.archives import cache_folder
from qa_zoo.errors import InputError, first_line
from qa_zoo.runs.files import FORMAT, read_mapping
from qa_zoo.runs.folder import DESCRIPTION, PRETRAINED, find_model
from qa_zoo.runs.schemas import TransformersConfig
from qa_zoo.terminal import console

DEFAULT_READER = "deepset/tinyroberta-squad2"

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_OUR_FOLDERS = ("runs", "sweeps")
_CONFIG, _CARD = "config.json", "README.md"
_DATA_FILES = ["*.json", "*.txt", "*.model", "*.npy", "*.safetensors", _CARD]  # Neither code nor pickles are fetched.


def is_hub_id(path: Path) -> bool:
    """Tell `OWNER/NAME` from a mistyped run: no folder may be called OWNER, here or by our defaults."""
    if not _HUB_ID.fullmatch(path.as_posix()):
        return False
    return path.parts[0] not in _OUR_FOLDERS and not Path(path.parts[0]).exists()


def locate_model(path: Path) -> Path:
    """Give the folder of a run's model, a model on the hub, or a `transformers` question-answering model."""
    folder = _download(path.as_posix()) if is_hub_id(path) else path
    if _is_transformers_model(folder):
        _check_answers_questions(folder, str(path))
        return _wrapped(folder.resolve())
    return find_model(folder)


def _is_transformers_model(folder: Path) -> bool:
    return (folder / _CONFIG).is_file() and not any((folder / name).exists() for name in (DESCRIPTION, "model"))


def _check_answers_questions(folder: Path, name: str) -> None:
    architectures = read_mapping(folder / _CONFIG, TransformersConfig).get("architectures") or []
    if not any(architecture.endswith("ForQuestionAnswering") for architecture in architectures):
        raise InputError(
            f"{name} was not trained to answer questions. Give one that was, such as {DEFAULT_READER}, or train it "
            f"with model=transformer_span model.pretrained={name}."
        )


@cache
def _download(hub_id: str) -> Path:
    """Fetch the small files first, so that an unsuitable model is refused before its weights come."""
    folder = _snapshot(hub_id, [DESCRIPTION, _CONFIG, _CARD])
    if _is_transformers_model(folder):
        _check_answers_questions(folder, hub_id)
    elif not (folder / DESCRIPTION).is_file():
        raise InputError(f"{hub_id} on the hub is neither a qa_zoo model nor a transformers model.")
    folder = _snapshot(hub_id, _DATA_FILES)
    if not any(folder.glob("**/*.safetensors")):
        raise InputError(f"{hub_id} has no weights in the safetensors format, or they are not downloaded yet.")
    return folder


def _snapshot(hub_id: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: object, **settings: object) -> None:
            super().__init__(*arguments, **settings | {"disable": not console.is_terminal, "leave": False})

    try:
        return Path(snapshot_download(hub_id, allow_patterns=files, tqdm_class=Bar))
    except Exception as error:  # Network, login and hub failures share no base class.
        reason = first_line(error)
        raise InputError(f"{hub_id} is neither a run folder nor a model that the hub would send: {reason}.") from error


def _can_abstain(folder: Path) -> bool:
    """Only a model that was trained on SQuAD 2.0 has learned to. Its card's header lists its data sets."""
    from huggingface_hub.repocard import metadata_load

    header = metadata_load(folder / _CARD) if (folder / _CARD).is_file() else None
    return "squad_v2" in str((header or {}).get("datasets"))


def _wrapped(source: Path) -> Path:
    """Describe a `transformers` model as a `transformer_span` whose `pretrained/` is a link to it."""
    data = "squad_v2" if _can_abstain(source) else "squad"
    folder = cache_folder() / "transformers" / xxhash.xxh3_64_hexdigest(f"{source} {data} {FORMAT}".encode())
    if folder.exists():
        return folder
    from qa_zoo.runs.model import save_wrapper

    config = compose(["model=transformer_span", f"data={data}"])
    config["model"]["pretrained"] = PRETRAINED
    if positions := read_mapping(source / _CONFIG, TransformersConfig).get("max_position_embeddings"):
        config["model"]["overlap"] = min(config["model"]["overlap"], positions // 4)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), empty_draft(folder.with_suffix(".partial")) as draft:
        if not folder.exists():  # Another process may have made it meanwhile.
            save_wrapper(draft, config, source)
            publish(draft, folder)
    return folder
