import pytest

import qa_zoo
from tests.helpers import write


@pytest.mark.parametrize("reader", ["SpanReader", "Generator"])
def test_another_kind_of_reader_needs_only_a_python_file_and_a_yaml_file(cli, reader):
    header = "# @package _global_\n"
    write(
        "mine/model/sketch.yaml",
        f"{header}model: {{_target_: tests.readers.sketches.{reader}, name: sketch, hidden: 24}}",
    )
    write("mine/data/brackets.yaml", f"{header}data: {{_target_: tests.readers.sketches.Brackets, name: brackets}}")
    sizes = ["embedding.width=24", "embedding.vocabulary_size=3", "optimizer.lr=0.02", "optimizer.lr_decay=1"]
    outcome = cli(
        "--config-dir", "mine", "model=sketch", "data=brackets", *sizes, "trainer.max_steps=120", "run_dir=run"
    )
    assert outcome.status == 0, outcome.err
    assert qa_zoo.load("run").answer(passage="we saw (strange lights) last night").answer == "strange lights"
