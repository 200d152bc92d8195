"""The literature's scores, to set beside a run's."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml


@cache
def _by_model() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))


def published(config: dict[str, Any]) -> dict[str, Any]:
    """Look up a config's model and data: the `source`, and its scores by split. It is empty if we have none."""
    data = "/".join(str(config["data"][key]) for key in ("name", "subset") if config["data"].get(key))
    return _by_model().get(config.get("model", {}).get("name"), {}).get(data, {})
