"""The runs behind `docs/memory.md`."""

_MACHINES = ("ntm", "ntm_hidden", "ntm_double", "ntm_coupled")
_BABI_TASKS = (1, 2, 4, 6)


def _each_machine(overrides: str) -> dict[str, str]:
    return {model: f"model={model} {overrides}" for model in _MACHINES}


def _over_seeds(overrides: str, count: int) -> dict[str, str]:
    return {
        f"{model}-{seed}": f"{row} seed={seed}"
        for seed in range(count)
        for model, row in _each_machine(overrides).items()
    }


RECIPES = {
    "copy": _over_seeds("data=copy", 3),
    "copy_unprimed": {"ntm-0": "model=ntm data=copy model.primed=false trainer.max_steps=2000 seed=0"},
    "recall_bits": _over_seeds("data=associative_recall", 1),
    "recall_characters": _each_machine("data=associative_recall data.subset=characters"),
    "babi_supporting": _each_machine("data=babi data.task=1 data.supporting_only=true"),
    "babi_seq2seq": {
        f"task-{task}": f"model=seq2seq data=babi data.subset=en-10k data.task={task} trainer.max_epochs=12 "
        "trainer.patience=4"
        for task in _BABI_TASKS
    },
}
