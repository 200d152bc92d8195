"""What each of a run's files must hold for the code that reads it. Any may hold more.

The options within a group are left to the class that takes them; see `options.call`.
"""

from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

Group = dict[str, Any]
Scores = dict[str, float]


class _Schema(BaseModel, defer_build=True):
    pass


class _Named(_Schema):
    name: str


class Description(_Schema):
    """`model.json`, whatever kind of model it describes."""

    data: _Named


class ReaderDescription(Description):
    """`model.json` of one reader."""

    model: _Named
    embedding: Group
    task: Group


class EnsembleDescription(Description):
    """`model.json` of an ensemble, whose members lie in numbered folders."""

    members: PositiveInt


class TransformersConfig(_Schema):
    """`config.json` of a `transformers` model."""

    architectures: list[str] | None = None
    max_position_embeddings: PositiveInt | None = None


class _StageWeights(_Schema, extra="forbid"):
    ranker: float
    external: float
    entailment: float


class PipelineDescription(Description):
    """`model.json` of a pipeline."""

    pipeline: _StageWeights


class Words(_Schema):
    """`vocabulary.json`."""

    words: list[str]
    fixed: list[str] = Field(default_factory=list)


class RunConfig(Description):
    """`config.yaml` of any run."""

    model: _Named


class _Batched(_Named):
    batch_size: Any


class _Embedding(_Schema):
    vocabulary_size: Any
    width: Any


class JobConfig(ReaderDescription):
    """`config.yaml` of a run that is trained or scored, rather than joined from others."""

    seed: Any
    backend: Any
    cuda_graphs: Any
    score_test: Any
    run_dir: Any
    init_from: Any
    data: _Batched
    embedding: _Embedding  # type: ignore[assignment]
    optimizer: Group
    scheduler: Group
    callbacks: dict[str, Group | None]
    trainer: Group
    logger: Group
    auxiliary: dict[str, Group] = Field(default_factory=dict)
    warm_start: Group = Field(default_factory=dict)


class Status(_Schema):
    """`status.json`."""

    state: str
    error: str | None = None
    data: dict[str, str] = Field(default_factory=dict)


class FinishedStatus(Status):
    """`status.json` once there are scores."""

    title: str
    metric: str
    higher_is_better: bool
    notes: list[str]
    training_notes: list[str]
    official: list[str]
    uncertainty: dict[str, dict[str, Annotated[list[float | None], Field(min_length=3, max_length=3)]]]
    scored_on: Annotated[dict[str, str], Field(min_length=1)]


class _Effort(_Schema):
    steps: NonNegativeInt
    seconds: float
    examples_per_second: float


class Metrics(_Schema):
    """`metrics.json`."""

    train: _Effort
    validation: Scores = Field(default_factory=dict)
    test: Scores = Field(default_factory=dict)


class _Probe(_Schema):
    name: str
    examples: PositiveInt
    before: float
    after: float
    low: float
    high: float


class _Bin(_Schema):
    confidence: float
    accuracy: float
    examples: PositiveInt


class _Calibration(_Schema):
    error: float
    bins: list[_Bin]
    coverage: list[float]
    accuracy: list[float]


class Probes(_Schema):
    """`probes.json`."""

    weights: str
    split: str
    metric: str
    probes: list[_Probe]
    not_applicable: list[str]
    calibration: _Calibration | None


class Record(_Schema):
    """A line of `predictions/<split>.jsonl`."""

    id: str
    answer: str
    gold: list[str]
    score: float


class Weights(_Schema):
    """A checkpoint from any Trainer."""

    state_dict: Group


class Checkpoint(Weights):
    """`checkpoints/last.ckpt`."""

    version: str = Field(alias="pytorch-lightning_version")
    global_step: NonNegativeInt
    optimizer_states: list[Group]
    callbacks: Group
