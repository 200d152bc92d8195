"""A ready W&B workspace for a project of ours."""

from typing import Any

from qa_zoo.errors import InputError

_STEP = "trainer/global_step"


def workspace(entity: str, project: str, metric: str) -> Any:
    """Lay out scores, curves and speed, with runs ordered by their best validation `metric`. Nothing is sent yet."""
    if not (entity.strip() and project.strip() and metric.strip()):
        raise InputError("The dashboard's entity, project and metric each need a name.")
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as layout
    except ModuleNotFoundError as error:
        raise InputError("The dashboard needs an extra: pip install wandb-workspaces") from error

    def curves(*names: str) -> list[Any]:
        return [panels.LinePlot(title=name, x=_STEP, y=[name]) for name in names]

    final = [f"final/{split}/{metric}" for split in ("validation", "test")]
    sections = {
        "Scores": [*curves(f"validation/{metric}"), *(panels.BarPlot(title=name, metrics=[name]) for name in final)],
        "Training": curves("train/loss", "train/gradient_norm", "train/learning_rate"),
        "Speed": curves("train/examples_per_second"),
    }
    return layout.Workspace(
        entity=entity,
        project=project,
        name="qa_zoo",
        sections=[layout.Section(name=name, panels=content, is_open=True) for name, content in sections.items()],
        runset_settings=layout.RunsetSettings(order=[layout.Ordering(layout.Summary(final[0]), ascending=False)]),
    )
