import json
import re
import shlex
from pathlib import Path

import pytest

import qa_zoo
from experiments import tables
from qa_zoo.cli import parser
from qa_zoo.config import compose, overrides
from tests.helpers import ROOT, write

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def commands(page, language):
    lines = (line for block in blocks(page, language) for line in block.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True)[3:] for line in lines if line.startswith("python -m qa_zoo ")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["commands.md", "runs.md", "experiments.md", "reports.md", "reproducing.md", "ablation.md"]
)
def test_the_documented_commands_run_as_written(cli, page):
    assert commands(page, "sh")
    for arguments in commands(page, "sh"):
        outcome = cli(*arguments)
        assert outcome.status == 0, (arguments, outcome.err)


@pytest.mark.slow
def test_the_guide_to_documents_finds_its_answer(cli):
    write("notes/monday.txt", "John ran to the cellar.\nMary went to the garden.")
    *_, asked = (cli(*arguments) for arguments in commands("documents.md", "sh"))
    assert (asked.out.split()[0], "monday.txt:2" in asked.out) == ("garden", True)


@pytest.mark.slow
def test_the_smoke_test_of_the_guide_to_reproducing_runs_on_squad(cli, real_data):
    (arguments,) = commands("reproducing.md", "text")
    assert "not comparable" in cli(*arguments).out


@pytest.mark.slow
def test_the_python_examples_run_as_written():
    exec("\n".join(blocks("python.md", "python")), names := {})
    assert len(names["many"]) == 100
    assert (names["found"].answer, names["found"].line) == ("garden", 2)


@pytest.mark.slow
def test_a_reader_trains_under_a_plain_trainer_in_ten_lines():
    first, *others = blocks("lightning.md", "python")
    assert len(first.splitlines()) <= 10
    exec("\n".join([first, *others]), names := {})
    assert names["scores"][0]["test/accuracy"] > 50
    assert (
        qa_zoo.load("my_model").answer(passage="Mary went to the garden.", question="Where is Mary?").answer == "garden"
    )


@pytest.mark.slow
def test_the_configuration_page_runs_as_written(cli):
    write("my_conf/experiment/small.yaml", *blocks("configuration.md", "yaml"))
    for arguments in commands("configuration.md", "sh"):
        assert cli(*arguments).status == 0, arguments
    assert json.loads(Path("runs/small/metrics.json").read_text())["train"]["steps"] == 30


@pytest.mark.slow
def test_the_worked_example_learns_its_data(cli, monkeypatch):
    write("my_package.py", *blocks("adding.md", "python"))
    for path, text in zip(("model/tiny", "data/orders"), blocks("adding.md", "yaml"), strict=True):
        write(f"my_conf/{path}.yaml", text)
    monkeypatch.syspath_prepend(Path.cwd())
    (command,) = commands("adding.md", "sh")
    assert cli(*command).status == cli("report", "runs/tiny").status == 0
    assert json.loads(Path("runs/tiny/metrics.json").read_text())["test"]["f1"] > 95


@pytest.mark.parametrize("page", PAGES)
def test_commands_that_need_real_data_name_real_options_and_links_lead_somewhere(page):
    for arguments in commands(page, "text") + commands(page, "sh"):
        if "--config-dir" in arguments:  # Other tests run these.
            continue
        if parser.is_command(arguments[0]):
            parser.parse(arguments)
        elif not {"-m"} & set(arguments) and not any(given.startswith(("resume", "init_from")) for given in arguments):
            compose.compose(overrides.prepare(arguments))
    for target, _, heading in re.findall(r"\]\(([^)#]*)(#([^)]*))?\)", PAGES[page].read_text()):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if heading else []
        assert not heading or heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.slow
def test_the_table_of_results_is_made_from_the_stored_results():
    assert tables.page() == PAGES["results.md"].read_text()
