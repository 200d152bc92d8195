"""The report as text, and then in a browser."""

import json
import re
import shutil
from pathlib import Path

import pytest

import qa_zoo
from qa_zoo.data.evidence import Grid, Ranking, Shading
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.figures.explanation import Explanation
from qa_zoo.reports import example_list
from tests.helpers import tiny, write_rows

MARKUP = "</script></template><script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    """A run whose ids, passages, questions and folder are full of markup."""
    root, people = tmp_path_factory.mktemp("markup"), ["Al", "Bo", "Cy", "Di"]
    rows = [
        {
            "id": f"<b>{n}",
            "passage": f"{people[n % 4]} met Ed on day{n}. {MARKUP}",
            "question": f"Who? {MARKUP}",
            "answer": people[n % 4] if n % 3 else "Ed",
        }
        for n in range(160)
    ]
    data = [
        f"data.train={write_rows(root / 'train.jsonl', rows[:40])}",
        f"data.validation={write_rows(root / 'dev.jsonl', rows[40:])}",
    ]
    return qa_zoo.train(
        "data=files",
        *data,
        "model.hidden=8",
        "trainer=cpu",
        "optimizer.lr=0.02",
        "trainer.max_steps=20",
        f"run_dir={root}/<i>run",
    )


def listed(page):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def test_a_report_lists_every_example_needs_no_other_file_and_keeps_markup_as_text(cli, marked_up):
    assert cli("report", marked_up.path, "--output", "page.html").out == "page.html\n"
    page = Path("page.html").read_text()
    assert f"{marked_up.metrics()['validation']['accuracy']:.2f}" in page
    assert sorted(row[1] for row in listed(page)["rows"]) == sorted(f"<b>{n}" for n in range(40, 160))
    assert (page.count("<script"), page.count("<img src"), page.count("<i>run")) == (2, 0, 0)
    assert set(re.findall(r'\b(?:src|href)="(\w+):', page)) == {"data"}
    assert "Hop 3" in page
    assert "already exists" in cli("report", marked_up.path, "--output", "page.html").err


def test_long_passages_are_cut_to_fit_and_the_page_says_so(cli, marked_up, monkeypatch):
    monkeypatch.setattr(example_list, "_PASSAGE_BYTES", 6000)
    cli("report", marked_up.path, "--output", "page.html")
    page = Path("page.html").read_text()
    assert "passages are cut to" in page
    assert 1500 < sum(map(len, listed(page)["passages"])) < 6000


def test_a_run_whose_data_is_gone_still_reports_its_predictions(cli, marked_up):
    run = qa_zoo.runs.folder.Run(shutil.copytree(marked_up.path, Path("moved")))
    run.write_config(run.config() | {"data": run.config()["data"] | {"validation": "gone.jsonl"}})
    assert cli("report", "moved").status == 0
    page = Path("moved/report.html").read_text()
    assert "gone.jsonl does not exist" in page
    assert len(listed(page)["rows"]) == 120


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("status.json", '{"state": "stopped"}', "resume="),
        ("curves.csv", "step,name,value\n1,loss\n", "curves.csv is damaged"),
        ("predictions/validation.jsonl", '{"id": 1}', "is damaged"),
        ("predictions/validation.jsonl", "", "is damaged"),
    ],
)
def test_a_damaged_or_unfinished_run_is_refused(cli, marked_up, file, content, message):
    Path(shutil.copytree(marked_up.path, "run"), file).write_text(content)
    assert message in cli("report", "run").err


def test_a_sweeps_report_lists_just_the_examples_on_which_two_systems_disagree(cli):
    cli("-m", *tiny("model=attention_sum,stanford", "trainer.max_steps=3"), "seed=0,1", "hydra.sweep.dir=sweep")
    assert cli("report", "sweep").status == 0
    one, other = (
        [json.loads(line) for line in Path(f"sweep/{n}/predictions/validation.jsonl").read_text().splitlines()]
        for n in (0, 2)
    )
    differing = {ours["id"] for ours, theirs in zip(one, other, strict=True) if ours["score"] != theirs["score"]}
    page = Path("sweep/report.html").read_text()
    assert {row[1] for row in listed(page)["rows"]} == differing != set()
    assert "vs best" in page


def test_predict_and_a_notebook_get_the_same_picture(cli, trained):
    asked = {"passage": "Mary went to the garden. John ran to the office.", "question": "Where is Mary?"}
    outcome = cli(
        "predict", trained.path, "--passage", asked["passage"], "--question", asked["question"], "--report", "p.html"
    )
    explanation = qa_zoo.load(trained.path).explain(**asked)
    assert outcome.out.startswith("garden")
    assert re.search(r'<mark class="s9"[^>]*>garden</mark>', explanation.card().rpartition("<figcaption>")[2])
    assert explanation.card() in Path("p.html").read_text()
    assert explanation.card() in explanation._repr_html_()


def test_each_form_of_evidence_is_drawn_on_its_own_passage():
    asked = Example("1", "", (Passage("One two.", "A"), Passage("Three $x^{.", "<B>")))
    evidence = [Shading("gate", [(4, 7, 0.2), (9, 14, 0.6)]), Ranking("paths", [("<a>", 0.0)]), Ranking("empty", [])]
    card = Explanation(
        asked, Prediction("1", "two", 1.0), [*evidence, Grid("heads", [[0, 1]], "r", "c", ["$x^{$"])]
    ).card()
    assert re.findall(r'class="s(\d)"[^>]*>(\w+)<', card) == [("3", "two"), ("9", "Three")]
    assert all(part in card for part in ("&lt;B&gt;", "&lt;a&gt;", "data:image/png"))


@pytest.mark.slow
def test_the_page_searches_and_filters_in_a_browser_and_runs_nothing_of_the_data(cli, marked_up):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    cli("report", marked_up.path, "--output", "page.html")
    with sync_playwright() as playwright:
        page, errors, requests = playwright.chromium.launch(executable_path=chromium).new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto(Path("page.html").absolute().as_uri())
        assert MARKUP in page.locator("details[open] .qz-card p").first.inner_text()
        page.click("#more")
        assert page.locator("details").count() == 100
        page.select_option("#verdict", "right")
        assert (
            page.locator("#count").inner_text()
            == f"{round(1.2 * marked_up.metrics()['validation']['accuracy'])} of 120"
        )
        page.select_option("#verdict", "")
        page.fill("#search", "DAY157")
        page.click("summary")
        assert page.locator("details").count() == 1
        assert f"day157. {MARKUP}" in page.locator(".qz-card p").first.inner_text()
        assert page.title() == "gated_attention on your data"
    assert (errors, set(requests) - {"data"}) == ([], {"file"})
