"""The config groups that ship with the package, and Hydra's composition of them."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from qa_zoo.errors import InputError

Config = dict[str, Any]

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"  # a wheel, or a checkout
GROUPS = (
    "model", "data", "embedding", "optimizer", "scheduler", "trainer",
    "callbacks", "logger", "experiment", "debug", "sweep",
)  # fmt: skip


def _unless_max_steps(epochs: int, _root_: DictConfig) -> int | None:
    """Resolve a default number of epochs. It gives way to a limit on steps, wherever that is set."""
    return epochs if _root_.trainer.max_steps in (None, -1) else None


OmegaConf.register_new_resolver("unless_max_steps", _unless_max_steps, replace=True)


def choices(group: str, config_dir: Path | None = None) -> dict[str, str]:
    """Name a group's options, the user's own first, each with its first comment or else its path."""
    found = {}
    for folder in filter(None, (config_dir, CONF)):
        for path in sorted((folder / group).glob("*.yaml")):
            comment = re.search(r"^#+ *(?![ #]|@package)(.+)", path.read_text("utf-8-sig", "replace"), re.MULTILINE)
            found[path.stem] = comment[1] if comment else str(path)
    return found


def option(group: str, name: str) -> Config:
    """Read one option's file by itself."""
    return cast(Config, OmegaConf.to_container(OmegaConf.load(CONF / group / f"{name}.yaml")))


@contextmanager
def hydra_errors() -> Iterator[None]:
    """Turn Hydra's complaints about the command line into short ones."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        known = error.options or list(choices(group))
        guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name.lower(), known, 1))
        raise InputError(
            f"There is no {group or 'config'} named '{name}'.{guess} Choose from: {', '.join(known)}."
        ) from error
    except (HydraException, OmegaConfBaseException) as error:
        if listed := re.match(r"Error resolving interpolation '\$\{(model|data)\}', possible", str(error)):
            raise InputError(f"A run has one {listed[1]}, not a list. To make a run of each, use -m.") from error
        lines = (line.strip() for line in str(error).splitlines())
        reason = " ".join(line for line in lines if not line.startswith(("See http", "To append", "object_type")))
        raise InputError(f"{reason} (`python -m qa_zoo --cfg job` shows the options.)") from error
    except ValueError as error:
        if not str(error).startswith("Config group override"):
            raise
        raise InputError(f"{error}. (`python -m qa_zoo list` names each group's choices.)") from error


def resolved(config: DictConfig) -> Config:
    """Make plain values of a composed config."""
    with hydra_errors():
        return cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def compose(overrides: Sequence[str], config_dir: Path | None = None) -> Config:
    """Apply overrides to the shipped config, which a folder of the user's own groups may extend.

    Unlike `hydra.compose`, this leaves Hydra's global state alone, and so also works within a Hydra application.
    """
    search_path = create_config_search_path(str(CONF))
    if config_dir is not None:
        search_path.prepend("config_dir", f"file://{config_dir.absolute()}", SearchPathQuery(provider="schema"))
    setup_globals()  # Hydra's resolvers, such as `${now:...}`
    with hydra_errors():
        config = ConfigLoaderImpl(search_path).load_configuration("config", list(overrides), RunMode.RUN, False)
        with open_dict(config):
            del config["hydra"]
        return resolved(config)
