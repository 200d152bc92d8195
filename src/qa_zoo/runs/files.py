"""Writing a run's files all at once, and reading them only if they hold what they should."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from qa_zoo.errors import InputError, QaZooError

FORMAT = 2
_MOST_BYTES = 200_000_000  # A vocabulary of a million words takes a tenth of this.


def write_whole(path: Path, content: bytes | memoryview | str) -> None:
    """Replace a file all at once: a crash or a full disk leaves the old one as it was."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise QaZooError(f"Cannot write {path}: {error.strerror}. What was saved earlier is intact.") from error
    finally:
        if draft.exists():
            draft.unlink()


def replace_files(folder: Path, write: Callable[[Path], object]) -> None:
    """Have `write` fill a draft folder, and then replace each of those files in `folder` all at once."""
    draft = folder.with_name(f".{folder.name}.partial")
    try:
        write(draft)
        for path in draft.iterdir():
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
            path.replace(folder / path.name)
    except (OSError, SafetensorError) as error:
        raise QaZooError(f"Cannot write {folder}: {error}. What was saved earlier is intact.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, content: Any) -> None:
    """Replace a JSON file all at once."""
    write_whole(path, json.dumps(content, indent=2) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    """Replace a JSON Lines file all at once."""
    write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))


def damaged(name: Path | str, reason: object) -> InputError:
    """Make the refusal of a stored file."""
    return InputError(f"{name} is damaged: {' '.join(str(reason).split())[:200].rstrip('.')}.")


def read_text(path: Path) -> str:
    """Read one of our text files, unless it is far too large to be one."""
    try:
        if (size := path.stat().st_size) > _MOST_BYTES:
            raise damaged(path, f"it has {size:,} bytes, and the limit is {_MOST_BYTES:,}")
        return path.read_text("utf-8")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise damaged(path, "it is not UTF-8 text") from error


def read_mapping(path: Path, schema: type[BaseModel]) -> dict[str, Any]:
    """Read one of our JSON or YAML files."""
    text, loader = read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        content = json.loads(text) if path.suffix == ".json" else yaml.load(text, loader)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise damaged(path, error) from error
    return checked(content, schema, path)


def checked(content: Any, schema: type[BaseModel], name: Path | str) -> dict[str, Any]:
    """Pass on what a file holds if it fits its schema, and is not from a later release."""
    if not isinstance(content, dict):
        raise damaged(name, "it holds no named fields")
    if content.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise InputError(f"{name} has format {content['format']}; this release reads up to {FORMAT}. Upgrade qa_zoo.")
    if reason := misfit(content, schema):
        raise damaged(name, reason)
    return content


def misfit(content: dict[str, Any], schema: type[BaseModel]) -> str | None:
    """Say where some fields first depart from a schema, if they do."""
    try:
        schema.model_validate(content, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        reasons = {"missing": "is missing", "model_type": "should hold named fields"}
        return f"{'.'.join(map(str, first['loc']))} {reasons.get(first['type'], first['msg'].removeprefix('Input '))}"
    return None
