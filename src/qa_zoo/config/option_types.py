"""The options that are text or paths, whatever they look like.

Both are quoted before Hydra reads them. A path is also made absolute, and may change when a run is resumed.
"""

from pathlib import Path
from typing import Any

_ANY = "*"
_DATA = {
    **dict.fromkeys(("path", "train", "validation", "test", "conceptnet", "squad"), Path),
    **{"hub": str, "revision": str, "columns": {_ANY: str | list}},
}
_TYPES = {
    "run_dir": str,  # These two stay as they were typed.
    "resume": str,
    "init_from": Path,
    "warm_start": {_ANY: Path},
    "data": _DATA,
    "auxiliary": {_ANY: _DATA},
    "embedding": {"path": Path, "name": str},
    "model": {"pretrained": str, "path": str},
    "logger": {"project": str, "entity": str, "group": str, _ANY: {"save_dir": str}},
    "callbacks": {_ANY: {"dirpath": str, "filename": str}},
    "hydra": {"sweep": {"dir": str}, "sweeper": {"storage": str}},
}


def option_type(key: str) -> Any:
    """Look a dotted key up. This gives `Path`, `str`, `str | list`, or something else for any other option."""
    found: Any = _TYPES
    for name in key.split("."):
        found = found.get(name, found.get(_ANY)) if isinstance(found, dict) else None
    return found


def is_path(key: str) -> bool:
    """Tell whether an option names a file or folder, which may differ from machine to machine."""
    return option_type(key) is Path
