"""The run folder's own record of everything that is logged."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from qa_zoo.runs.folder import write_whole

_HEADER = "step,name,value\n"


class Curves(Logger):
    """Appends to one CSV file over all of a run's sittings, where Lightning's `CSVLogger` would start it afresh."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._continued = False

    @property
    def name(self) -> str:
        return "curves"

    @property
    def version(self) -> int:
        return 0

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Do nothing: `config.yaml` lies beside the curves."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if not self._continued:
            self._forget_from(step or 0)
        with self.path.open("a", encoding="utf-8") as stream:
            stream.writelines(f"{step},{name},{value:.6g}\n" for name, value in metrics.items())

    def _forget_from(self, step: int) -> None:
        """Drop what was logged after the checkpoint from which training went on, and any half-written line."""
        lines = self.path.read_text("utf-8").splitlines(keepends=True)[1:] if self.path.exists() else []
        kept = (line for line in lines if line.endswith("\n") and int(line.partition(",")[0]) < step)
        write_whole(self.path, "".join([_HEADER, *kept]))
        self._continued = True
