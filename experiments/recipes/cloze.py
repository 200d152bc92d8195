"""LAMBADA and bAbI."""

from experiments.recipes import FIXED_GLOVE, GLOVE

_HEADLINE = "model=gated_attention data=lambada"
_EVERY_END = "data=lambada data.rule=clause_ends optimizer.lr=0.003 embedding.word_dropout=0.25"
_SHORT = f"{_EVERY_END} {GLOVE} trainer.max_steps=1000"
_AS_PUBLISHED = "model=gated_attention task.continued=false"
_READERS = {
    "stanford": "model=stanford model.output=table",
    "stanford-modified": "model=stanford model.output=embedding",
    "attention-sum": "model=attention_sum",
    "gated-attention": _AS_PUBLISHED,
}
_RULES = ("random", "first", "last", "most_frequent")
_NOT_IN_THE_STORY = {6, 7, 8, 9, 10, 15, 17, 18, 19, 20}

RECIPES = {
    "lambada": {
        "three-minutes": f"{_HEADLINE} {FIXED_GLOVE} trainer.max_time=00:00:03:00 score_test=false",
        "fixed-glove": f"{_HEADLINE} {FIXED_GLOVE}",
        "learned": _HEADLINE,
        "plain": f"{_AS_PUBLISHED} {_EVERY_END} trainer.max_epochs=5 {GLOVE}",
        "plain-learned": f"{_AS_PUBLISHED} {_EVERY_END} trainer.max_epochs=5",
    },
    "lambada_readers": {
        **{rule: f"model=heuristic data=lambada model.rule={rule}" for rule in _RULES},
        **{
            name + suffix: f"{reader} model.features={features} {_SHORT}"
            for name, reader in _READERS.items()
            for suffix, features in (("", "false"), ("-features", "true"))
        },
        "distilgpt2": "model=language_model data=lambada",
    },
    "babi": {
        f"task-{task}": f"{'model=stanford' if task in _NOT_IN_THE_STORY else _AS_PUBLISHED} model.hidden=64 "
        f"data=babi data.task={task}"
        for task in range(1, 21)
    },
}
