"""Record what a release does: its tiny runs in `1/`, its loss curves and its recipes.

The files were made by release 0.2.0, and are never made again by later code. This script says how. Run it from the
repository's root, with that release first on the path:

    PYTHONPATH=RELEASE/src python tests/formats/record.py
"""

import csv
import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import mode

import qa_zoo
from qa_zoo import cli

TESTS = Path(__file__).absolute().parents[1]
STORED = TESTS / "formats/1"
GROUPS = ("model", "task", "embedding", "optimizer", "trainer", "data")

# Three steps an epoch on 22 examples, the last one short.
COMMON = (
    "trainer=cpu trainer.precision=32-true trainer.log_every_n_steps=1 trainer.gradient_clip_val=100 data.batch_size=8 "
    "optimizer.lr=0.03 optimizer.lr_decay=0.5 optimizer.lr_decay_after=2 optimizer.averaging=0.999"
)
SMALL = "model.hidden=4 embedding.width=4"
STORIES = "data=stories data.train_size=22 data.evaluation_size=4"
GRAPH = "data=graph_stories data.train_size=22 data.evaluation_size=4 data.things=3 model.hops=1 task.max_answer=3"
MEMORY = f"{SMALL} model.slots=16 model.slot_width=4"
SUMMARIES = f"{SMALL} data=files data.path=data/summaries task.max_answer=6"
TASKS = (
    "model.mixing='2:1:1' auxiliary.question.name=files auxiliary.question.path=data/questions "
    "auxiliary.entailment.name=files auxiliary.entailment.path=data/entailments"
)
SPANS, PASSAGES, HOPS = (f"data=files data.path=data/{name}" for name in ("spans", "passages", "hops"))
TRANSFORMER = f"model=transformer_span {SPANS} model.pretrained=data/encoder model.window=48 model.overlap=8"

STORY = [
    {"passage": "Mary went to the garden. John ran to the cellar.", "question": "Where is Mary?"},
    {"passage": "John ran to the office. Zed went to the kitchen.", "question": "Who is in the kitchen?"},
]
SPAN = [
    {"passage": "Al took the map to the old barn. Di stayed in the mill.", "question": "Where is the map?"},
    {"passage": "Zed took the fig to the pond.", "question": "Who took the fig?"},
]
SEVERAL = [
    {"passage": ["Al went to the barn.", "Bo went to the mill."], "question": "Where is Bo?"},
    {"passage": ["Cy went to the loft.", "Zed ran.", "Di went to the shed."], "question": "Where is Cy?"},
]
TITLED = {"Al": "Al cooks. Al owns Oak Mill.", "Oak Mill": "Oak Mill is in Kent.", "Bo": "Bo owns Elm Farm."}
HOP = [{"passage": TITLED, "question": question} for question in ("Where is what Al owns?", "Is Oak Mill in York?")]
SOURCE = [{"passage": "Al hid the key in the barn. Bo saw it."}, {"passage": "Zed hid the fig in the well."}]

RUNS = {
    "gated_attention": (f"model=gated_attention {SMALL} {STORIES}", STORY),
    "attention_sum": (
        f"model=attention_sum {SMALL} {STORIES} data.batch_size=4 trainer.accumulate_grad_batches=2",
        STORY,
    ),
    "span": (f"model=dynamic_chunk {SMALL} {SPANS}", SPAN),
    "ranking": (f"model=ap_cnn {SMALL} {PASSAGES} data.batch_size=20", SEVERAL),
    "multi_hop": (f"model=hotpot_baseline {SMALL} {HOPS}", HOP),
    "commonsense": (f"model=commonsense {SMALL} {GRAPH} model.hidden=2", None),
    "pointer_generator": (f"model=pointer_generator {SUMMARIES} model.coverage_from=2", SOURCE),
    "multitask_summarizer": (f"model=multitask_summarizer {SUMMARIES} {TASKS} model.hidden=2", SOURCE),
    "ntm": (f"model=ntm {MEMORY} {STORIES}", STORY),
    "transformer_span": (TRANSFORMER, SPAN),
}
STEPS, FURTHER_STEPS = 4, 11
CLIPPED = "optimizer=sgd optimizer.lr=2 trainer.gradient_clip_val=0.05"
COVERAGE = "model.coverage_from=4 model.coverage_lr=0.01"

CURVES = {
    "attention_sum, accumulating": RUNS["attention_sum"][0] + " optimizer.lr_decay=1",
    "gated_attention, decaying": RUNS["gated_attention"][0] + " optimizer.lr_decay=0.3 optimizer.lr_decay_after=1",
    "stanford, clipped": f"model=stanford {SMALL} {STORIES} {CLIPPED}",
    "mhpgm, clipped": f"model=mhpgm {SMALL} {SPANS} task.max_answer=3 model.hidden=16 model.dropout=0 {CLIPPED}",
    "dynamic_chunk": RUNS["span"][0],
    "dynamic_chunk_v2": f"model=dynamic_chunk_v2 {SMALL} {SPANS}",
    "transformer_span": TRANSFORMER,
    "ap_cnn": RUNS["ranking"][0],
    "joint_reader_ranker": f"model=joint_reader_ranker {SMALL} {PASSAGES}",
    "hotpot_baseline": RUNS["multi_hop"][0],
    "hotpot_cnn2d_v2": f"model=hotpot_cnn2d_v2 {SMALL} {HOPS}",
    "commonsense": RUNS["commonsense"][0],
    "pointer_generator, with coverage": f"model=pointer_generator {SUMMARIES} {COVERAGE}",
    "multitask_summarizer": f"model=multitask_summarizer {SUMMARIES} {TASKS} model.gamma=0.01",
    "ntm, rmsprop": f"model=ntm {MEMORY} data=copy data.max_length=4 data.bits=3 data.train_size=22 "
    "data.evaluation_size=4 optimizer=rmsprop optimizer.lr=0.005",
}


def by_key(*texts):
    return dict(override.split("=", 1) for text in texts for override in text.split())


def overrides(*texts):
    return [f"{key}={value}" for key, value in by_key(*texts).items()]


def flat(node, prefix=""):
    for key, value in node.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def losses(run):
    rows = csv.DictReader((run.path / "curves.csv").read_text().splitlines())
    return [float(row["value"]) for row in rows if row["name"] == "train/loss"]


def answers(folder, questions):
    fields = ("answer", "probability", "ranking", "facts", "relevance")
    return [{key: getattr(found, key) for key in fields} for found in qa_zoo.load(folder).answer_batch(questions)]


def write_lines(path, mapping):
    """Write a JSON object with one entry on each line."""
    entries = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in mapping.items())
    path.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def graph_questions():
    from qa_zoo.data.sources.graph_stories import GraphStories

    examples = GraphStories(train_size=22, evaluation_size=4, things=3).examples("test", None)
    return [{"passage": example.context, "question": example.question} for example in examples][:2]


def record_runs():
    questions = {"cloze": STORY, "ensemble": STORY, "pipeline": SEVERAL}
    shutil.copytree(STORED / "cloze", "cloze")
    for name, (settings, own) in RUNS.items():
        qa_zoo.train(*overrides(COMMON, settings, f"trainer.max_steps={STEPS} run_dir={name}"))
        questions[name] = own or graph_questions()
    cli.main(["ensemble", "gated_attention", "attention_sum", "--output", "ensemble"])
    cli.main(["pipeline", "span", "--ranker=ranking", "--data=files", "data.path=data/passages", "--output=pipeline"])

    expected = {}
    for name in sorted(questions):
        for path in Path(name).rglob("*"):
            if path.suffix in (".json", ".yaml"):
                path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))
        if name != "cloze":
            shutil.rmtree(STORED / name, ignore_errors=True)
            shutil.copytree(name, STORED / name, ignore=shutil.ignore_patterns(".lock"))
        expected[name] = {"questions": questions[name], "answers": answers(name, questions[name])}
        if name in RUNS:
            expected[name]["data"] = [o for o in overrides(RUNS[name][0]) if o.startswith(("data", "auxiliary"))]
            resumed = qa_zoo.train(f"resume={name}", f"trainer.max_steps={FURTHER_STEPS}")
            expected[name]["resumed"] = {"losses": losses(resumed), "answers": answers(name, questions[name])}
    write_lines(STORED / "expected.json", expected)


def record_curves():
    from qa_zoo.config.groups import compose

    curves = {}
    for number, (name, settings) in enumerate(CURVES.items()):
        given = by_key(COMMON, settings, "seed=0 trainer.max_steps=10")
        for key, value in flat(compose(overrides(COMMON, settings))):
            is_setting = key.startswith(("model.", "task.", "embedding.")) and not key.endswith(("name", "_target_"))
            if is_setting or key == "trainer.accumulate_grad_batches":
                given.setdefault(key, json.dumps(value, separators=(",", ":")).replace('"', ""))
        text = " ".join(f"{key}={value}" for key, value in given.items())
        backend = "stock" if "clipped" in name else "tuned"  # That release's tuned LSTM clips its biases twice.
        run = qa_zoo.train(*text.split(), f"backend={backend}", f"run_dir=curve-{number}")
        curves[name] = {"overrides": text, "losses": losses(run)}
    write_lines(TESTS / "e2e/loss_curves.json", curves)


def record_recipes():
    from qa_zoo.config.groups import choices, compose

    """Give each command line's settings as changes to those of shorter ones. See `test_released_recipes.py`."""

    def settings(line):
        config = compose(line.split())
        return dict(flat({group: config[group] for group in GROUPS}))

    def usual(recipes):
        """The commonest value of each setting that all of them have."""
        keys = [key for key in recipes[0] if all(key in recipe for recipe in recipes)]
        return {key: json.loads(mode(json.dumps(recipe[key]) for recipe in recipes)) for key in keys}

    def beyond(recipe, *bases):
        known = {key: value for base in bases for key, value in base.items()}
        return {key: value for key, value in recipe.items() if key not in known or known[key] != value}

    models, data = ([f"{group}={name}" for name in choices(group)] for group in ("model", "data"))
    pairs = {(model, source): settings(f"{model} {source}") for model in models for source in data}
    experiments = {line: settings(line) for line in (f"experiment={name}" for name in choices("experiment"))}
    everywhere = usual([*pairs.values(), *experiments.values()])
    layers = {"": everywhere}
    layers |= {model: beyond(usual([pairs[model, source] for source in data]), everywhere) for model in models}
    for source in data:
        changes = [beyond(pairs[model, source], everywhere, layers[model]) for model in models]
        common = usual([pairs[model, source] for model in models]).items()
        layers[source] = {key: value for key, value in common if 2 * sum(key in own for own in changes) > len(models)}
    for (model, source), recipe in pairs.items():
        if own := beyond(recipe, everywhere, layers[model], layers[source]):
            layers[f"{model} {source}"] = own
    layers |= {line: beyond(recipe, everywhere) for line, recipe in experiments.items()}
    write_lines(TESTS / "config/released_recipes.json", layers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["QA_ZOO_CACHE"] = f"{scratch}/cache"
        shutil.copytree(STORED / "data", "data")
        record_runs()
        record_curves()
        record_recipes()
