"""The run folder's own record of everything that is logged."""

from collections.abc import Iterable, Mapping
from typing import Any

from pytorch_lightning.loggers import Logger

from qa_zoo.runs.files import write_whole
from qa_zoo.runs.folder import Run

_HEADER = "step,name,value\n"


class Curves(Logger):
    """Appends to one CSV file over all of a run's sittings, where Lightning's `CSVLogger` would start it afresh."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.path = run.curves
        self._earlier: list[tuple[int, str, float]] | None = run.logged()

    @property
    def name(self) -> str:
        return "curves"

    @property
    def version(self) -> int:
        return 0

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Do nothing: `config.yaml` lies beside the curves."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        step = step or 0
        if self._earlier is not None:  # Drop what was logged after the checkpoint from which training went on.
            write_whole(self.path, _HEADER + _lines(point for point in self._earlier if point[0] < step))
            self._earlier = None
        with self.path.open("a", encoding="utf-8") as stream:
            stream.write(_lines((step, name, value) for name, value in metrics.items()))


def _lines(points: Iterable[tuple[int, str, float]]) -> str:
    return "".join(f"{step},{name},{value:.6g}\n" for step, name, value in points)
