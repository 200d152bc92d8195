"""NarrativeQA, the generated graph task, question generation and summarisation, at sizes for a CPU."""

_NARRATIVE = "data=narrativeqa data.splits.train=test"
_GRAPH = "data=graph_stories trainer.max_epochs=1"
# Our sample has 100, 1,000 and 500 articles in the three splits, so the first two change places.
_NEWS = "data=cnn_dailymail data.splits.train=validation data.splits.validation=train"
_SMALL = (
    f"{_NEWS} model.hidden=64 embedding.width=64 task.max_passage=200 task.max_answer=60 model.min_length=35 "
    "model.no_repeat_ngram_size=0 optimizer.lr_decay=1"
)
_PLAIN_SEARCH = "model.min_length=0 model.no_repeat_ngram_size=0"
_SHORT = f"{_SMALL} trainer.max_steps=700 trainer.val_check_interval=350"

RECIPES = {
    "narrativeqa": {name: f"model={name} {_NARRATIVE}" for name in ("mhpgm", "commonsense")},
    "graph": {name: f"model={name} {_GRAPH}" for name in ("mhpgm", "commonsense")},
    "questions": {"pointer-generator": f"model=pointer_generator data=squad_questions {_PLAIN_SEARCH}"},
    "summaries": {
        "lead-3": f"model=lead {_NEWS}",
        "pointer": f"model=pointer_generator {_SHORT}",
        "coverage": f"model=pointer_generator {_SHORT} model.coverage_from=350",
        "three-tasks": f"model=multitask_summarizer {_SHORT}",
        "three-tasks-untied": f"model=multitask_summarizer {_SHORT} model.gamma=0",
        "three-tasks-coverage": f"model=multitask_summarizer {_SMALL} model.coverage_from=1200 "
        "trainer.max_steps=2000 trainer.val_check_interval=1000",
    },
}
