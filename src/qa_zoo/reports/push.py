"""Putting a model on the Hugging Face hub. It is copied first, without anything that names this machine's files."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

import yaml

from qa_zoo.config.compose import choices, compose
from qa_zoo.config.hub import locate_model
from qa_zoo.config.option_types import is_path
from qa_zoo.config.overrides import quoted
from qa_zoo.config.resolve import MACHINE, assign, flatten
from qa_zoo.errors import InputError, first_line
from qa_zoo.inference.derived_run import copy_model
from qa_zoo.reports.scores import score_cells, stored_scores
from qa_zoo.runs.files import write_json, write_whole
from qa_zoo.runs.folder import DESCRIPTION, PRETRAINED, Run, read_description

_CARD = "README.md"
_NOT_THE_RECIPE = ("run_dir", "recipe", "logger.", "callbacks.", *MACHINE)


def push(path: Path, repository: str, *, public: bool = False) -> str:
    """Upload a run's model with a card, and give its address. An earlier model in that repository is replaced."""
    from huggingface_hub import HfApi

    if repository.count("/") != 1:
        raise InputError(f"{repository} is not a hub id. Give OWNER/NAME.")
    with tempfile.TemporaryDirectory() as scratch:
        copy_model(path, folder := Path(scratch, "model"))
        _remove_local_paths(folder)
        write_whole(folder / _CARD, card(path, repository))
        api = HfApi()
        try:
            address = api.create_repo(repository, private=not public, exist_ok=True)
            _check_destination(api.model_info(repository), public)
            api.upload_folder(repo_id=repository, folder_path=folder, delete_patterns="*", commit_message="Add a model")
        except InputError:
            raise
        except Exception as error:  # Network, login and hub failures share no base class.
            reason = first_line(error)
            raise InputError(f"The hub did not take the model: {reason}. Check `hf auth login`.") from error
    return str(address)


def _check_destination(existing: Any, public: bool) -> None:
    """A repository that was there already keeps its visibility, and may hold something else."""
    if not existing.private and not public:
        raise InputError(f"{existing.id} is public. Add --public, or choose another name.")
    if existing.private and public:
        raise InputError(f"{existing.id} is private. Leave out --public, or change that in its settings on the hub.")
    files = {file.rfilename for file in existing.siblings or ()} - {".gitattributes"}
    if files and DESCRIPTION not in files:
        raise InputError(f"{existing.id} holds files that are not a qa_zoo model. Choose another name.")


def _is_local(key: str, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    if key.endswith(".pretrained"):
        return value.startswith(("/", ".", "~")) or value.count("/") > 1 or Path(value).exists()
    return is_path(key) or key == "model.path" or value.startswith("/")


def _without_mixed_files(data: dict[str, Any]) -> dict[str, Any]:
    numbered = enumerate((data.get("mix") or {}).items(), 1)
    mix = {name if name in choices("data") else f"FILE{number}": weight for number, (name, weight) in numbered}
    return data | {"mix": mix or None}


def _remove_local_paths(folder: Path) -> None:
    for file in folder.glob(f"**/{DESCRIPTION}"):
        description = json.loads(file.read_text())
        for key, value in list(flatten(description)):
            if key.startswith(("data.", "model.", "embedding.")) and _is_local(key, value):
                assign(description, key, PRETRAINED if key.endswith(".pretrained") else None)
        description["data"] = _without_mixed_files(description["data"])
        write_json(file, description)
    for file in folder.glob("**/*config.json"):  # `transformers` may note where it found its files.
        settings = json.loads(file.read_text())
        write_json(file, {key: value for key, value in settings.items() if not key.endswith(("name_or_path", "_file"))})


def _command(config: dict[str, Any]) -> str | None:
    """Give the groups that a run chose, and each setting that differs from theirs. Paths are left to the reader."""
    groups = {group: config.get(group, {}).get("name") for group in ("model", "data", "embedding")}
    if not all(name in choices(group) for group, name in groups.items()):
        return None  # an ensemble, a pipeline, or a config group of the user's
    words = [f"{group}={name}" for group, name in groups.items()]
    defaults = dict(flatten(compose(words)))
    data = _without_mixed_files(config["data"])
    if mix := data.pop("mix"):
        words.append(f"data.mix={{{','.join(f'{name}:{weight}' for name, weight in mix.items())}}}")
    for key, value in flatten(config | {"data": data}):
        is_filled_in = key.startswith("auxiliary.") and key not in defaults and not _is_local(key, value)
        if value == defaults.get(key) or key.startswith(_NOT_THE_RECIPE) or is_filled_in:
            continue
        if _is_local(key, value):
            text = "PATH"
        else:
            text = quoted(value) if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        words.append(f"{'' if key in defaults else '+'}{key}={text}")
    return f"python -m qa_zoo {shlex.join(words)}"


def card(path: Path, repository: str) -> str:
    """Describe a model in Markdown: how to use it and, if its run is at hand, its scores and its command."""
    folder = locate_model(path)
    description, run = read_description(folder), Run(folder.resolve().parent)
    data = description["data"]
    header = {"library_name": "qa_zoo", "pipeline_tag": "question-answering", "tags": ["qa_zoo"]}
    header |= {"datasets": [data["hub"]]} if data.get("hub") else {}
    title = "its owner's own files" if data["name"] == "files" else f"`{data['name']}`"
    kind = description.get("model", {}).get("name") or ("pipeline" if "pipeline" in description else "ensemble")
    parts = [
        f"---\n{yaml.safe_dump(header)}---",
        f"# {repository}",
        f"A qa_zoo model of the kind `{kind}`. Its data: {title}.",
        f'```python\nimport qa_zoo\n\nqa_zoo.load("{repository}").answer(passage="...", question="...")\n```',
    ]
    if (run.path / "config.yaml").exists() and run.status()["state"] == "finished":
        heading, *rows = score_cells("Score", stored_scores(run), {})
        rows = [row for row in rows if "/" not in row[0]]  # Subsets are named by values from the data.
        parts += ["## Scores", "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["-"] * len(heading), *rows])]
        if command := _command(run.config()):
            parts += ["## Training", f"```sh\n{command}\n```"]
    return "\n\n".join(parts) + "\n"
