import json
import random

from qa_zoo.data.example import Answer, Example, Fact, Passage
from tests.helpers import write

VARIANTS = [
    "model=hotpot_bi_attention model.gate=softmax",
    "model=hotpot_baseline model.links=false model.balanced=false model.threshold=0.3 embedding.characters=cnn",
]


def examples(overrides):
    def passage(title, *sentences):
        return Passage.of_sentences(sentences)._replace(title=title)

    al, mill = passage("Al", "Al is a cook.", "", "He lives at Oak Mill."), passage("Oak Mill", "Oak Mill is in Kent.")
    long = passage("Bo", *["Bo sold the old map to Li, and then went far away from home."] * 11)
    asked = [
        ("In which county does Al live?", "Kent", (al, mill), [("Al", 2), ("Oak Mill", 0)]),
        ("Is Al a cook?", "yes", (al,), [("Al", 0), ("Al", 902)]),
        ("Who is a cook?", "Al", (mill, passage("Empty"), al), [("Al", 0)]),
        ("What did Bo sell?", "old map", (al, long), [("Bo", 3)]),
    ]
    return [Example(q, q, own, (Answer(a),), (), tuple(Fact(*fact) for fact in facts)) for q, a, own, facts in asked]


def completed(overrides, tiny_transformers):
    return [*overrides, "model.hidden=16"]


def for_recipes():
    return ["embedding.width=16", "model.hidden=8"]


def records(count, seed):
    """Two hops: the question names a person, whose paragraph names a house, whose paragraph names the town."""
    chance = random.Random(seed)
    for number in range(count):
        people, houses, towns = ([f"{kind}{chance.randrange(9999):04}"[::-1] for _ in range(2)] for kind in "pht")
        context = [[who, [f"{who} cooks.", f" {who} owns {house}."]] for who, house in zip(people, houses, strict=True)]
        context += [
            [house, [f"{house} is in {town}.", " It is old."]] for house, town in zip(houses, towns, strict=True)
        ]
        chance.shuffle(context)
        facts, question = [[people[0], 1], [houses[0], 0]], f"Where is what {people[0]} owns?"
        yield {
            "_id": f"{seed}-{number}",
            "question": question,
            "answer": towns[0],
            "context": context,
            "supporting_facts": facts,
        }


def lesson(overrides):
    write("hotpot/hotpot_train_v1.1.json", json.dumps(list(records(300, 0))))
    write("hotpot/hotpot_dev_distractor_v1.json", json.dumps(list(records(30, 1))))
    score = "sp_f1" if "model=hotpot_sp_cnn" in overrides else "joint_f1"
    steps = ["optimizer.lr=0.01", "trainer.max_steps=44", "trainer.val_check_interval=500"]
    return ["data=hotpotqa", "data.path=hotpot", *steps], (score, 85)
