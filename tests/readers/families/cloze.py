from itertools import product

from tests.helpers import example, stories, write_rows

VARIANTS = [
    "model=attention_sum model.features=false",
    "model=gated_attention model.gate=sum model.question_match=true model.features=false",
    "model=gated_attention model.gate=concatenation model.hops=2 embedding.characters=true",
    "model=attention_sum embedding.characters=suffix",
    "model=gated_attention model.hops=1",
    "model=gated_attention embedding=transformer",
    "model=stanford model.output=table",
    "model=stanford model.output=embedding model.features=false",
    "model=stanford embedding=transformer",
    "model=heuristic model.rule=random",
]


def examples(overrides):
    return [*stories(6), example("Li sold the old map to Bo. " * 9, "Who sold it?", "Li", ["Bo", "the old map", "Li"])]


def completed(overrides, tiny_transformers):
    return [*overrides, *[f"model.pretrained={tiny_transformers / 'causal'}"] * ("model=language_model" in overrides)]


def lesson(overrides):
    people, places = ["Al", "Bo", "Cy", "Di", "Ed", "Flo"], ["shed", "barn", "pond", "loft"]
    rows = [
        {"passage": f"{who} took the {what} to the {where}.", "question": question, "answer": answer}
        for who, where, what in product(people, places, ["fig", "key", "map", "cup"])
        for question, answer in (("Who?", who), ("Where?", where), ("What?", what))
    ]
    data = ["data=files", f"data.train={write_rows('easy.jsonl', rows)}"]
    return [*data, "model.hidden=32", "optimizer.lr=0.01", "trainer.max_steps=60"], ("accuracy", 90)
