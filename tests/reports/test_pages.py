"""The report as text, and then in a browser."""

import json
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

import qa_zoo
from qa_zoo.data.evidence import Grid, Ranking, Shading
from qa_zoo.data.example import Answer, Example, Passage, Prediction, Span
from qa_zoo.figures import charts
from qa_zoo.figures.explanation import Explanation
from qa_zoo.metrics.trec import Trec
from qa_zoo.runs.model import about_weights
from tests.helpers import tiny, train, write_rows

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
    assert sorted(row["id"] for row in listed(page)["examples"]) == sorted(f"<b>{n}" for n in range(40, 160))
    assert (page.count("<script"), page.count("<img src"), page.count("<i>run")) == (2, 0, 0)
    assert set(re.findall(r'\b(?:src|href)="(\w+):', page)) == {"data"}
    assert "Hop 3" in page
    assert "already exists" in cli("report", marked_up.path, "--output", "page.html").err


def run_on(rows, *overrides):
    data = [
        f"data.train={write_rows('train.jsonl', rows[:20])}",
        f"data.validation={write_rows('dev.jsonl', rows[20:])}",
    ]
    return qa_zoo.train("data=files", *data, "model.hidden=4", "trainer.max_steps=1", "run_dir=run", *overrides)


def marked(data, example, kind):
    texts = [data["passages"][number][1] for number in example["passages"]]
    return [texts[passage][start:end] for passage, start, end, own in example["answers"][0]["marks"] if own == kind]


def test_every_example_has_its_answers_marked_and_its_ranking_and_a_passage_is_stored_once(cli):
    passages = [f"😀 On day {day}, Al met Bo. {'It rained. ' * 40}" for day in range(40)]
    rows = [{"passage": text, "question": f"Who is {who}?", "answer": who} for text in passages for who in ("Al", "Bo")]
    cli("report", run_on(rows, "model=dynamic_chunk").path)
    data = listed(Path("run/report.html").read_text())
    assert [text for _, text in sorted(data["passages"])] == sorted(passages[10:])
    for example in data["examples"]:
        (answer,) = example["answers"]
        assert (marked(data, example, "given"), marked(data, example, "gold")) == ([answer["text"]], example["gold"])
        assert (answer["ranking"][0][0], len(answer["ranking"])) == (answer["text"], 5)


@pytest.mark.parametrize("model", ["hotpot_baseline", "hotpot_sp_cnn"])
def test_chosen_and_gold_sentences_stand_under_their_titles(cli, model):
    def row(n):
        context = [["Al", [f"Al has {n} hens.", " Al lives in Kent."]], ["Bo", ["Bo cooks."]]]
        return {"context": context, "question": "Where?", "answer": "Kent", "supporting_facts": [["Al", 1]]}

    cli("report", run_on(list(map(row, range(23))), f"model={model}", "model.threshold=0.01").path)
    data = listed(Path("run/report.html").read_text())
    example = data["examples"][0]
    assert [data["passages"][number][0] for number in example["passages"]] == ["Al", "Bo"]
    assert marked(data, example, "support") == ["Al lives in Kent."]
    assert len(marked(data, example, "chosen")) == len(example["answers"][0]["facts"]) == 3
    assert example["gold"] == (["Kent"] if model == "hotpot_baseline" else ["Al #1"])


def test_a_ranking_is_wrong_if_its_first_passage_is_and_unscored_if_none_is_right():
    def verdict(relevance, answers):
        asked = Example(
            "1", "?", (Passage("a"), Passage("b")), tuple(Answer("a", Span(place, 0, 1)) for place in answers)
        )
        given = Prediction("1", "", 1.0, relevance=relevance)
        return Trec().verdict(given, asked, *Trec().each([given], [asked]))

    assert [verdict((2, 1), [0]), verdict((1, 2), [0]), verdict((1, 2), [])] == ["right", "wrong", "not scored"]


def test_any_stored_example_is_drawn_by_its_id(cli, marked_up):
    outcome = cli("predict", marked_up.path, "--id", "<b>157", "--report", "one.html")
    page = Path("one.html").read_text()
    assert (outcome.out.startswith("<b>157\t"), "day157" in page, "Hop 3" in page) == (True, True, True)
    assert re.search(r'<mark class="[^"]*gold[^"]*">Bo<', page)
    assert "has the id 7" in cli("predict", marked_up.path, "--id", "7").err


def test_the_kept_step_is_marked_and_probes_join_the_report_until_the_weights_change(cli, monkeypatch):
    run = train("run", "trainer.max_steps=10")
    assert json.loads(cli("probe", "run", "--json").out)["probes"][0]["name"] == "question removed"
    monkeypatch.setattr(charts, "curves", drawn := Mock(return_value=""))
    cli("report", "run")
    assert drawn.call_args.args[2] == [(about_weights(run.model)["step"], run.metrics()["validation"]["accuracy"])]
    assert "names swapped" in Path("run/report.html").read_text()
    (run.model / "weights.safetensors").write_bytes(
        train("other", "seed=1").model.joinpath("weights.safetensors").read_bytes()
    )
    cli("report", "run")
    assert "names swapped" not in Path("run/report.html").read_text()


def test_a_run_whose_data_is_gone_still_reports_its_predictions(cli, marked_up):
    run = qa_zoo.runs.folder.Run(shutil.copytree(marked_up.path, Path("moved")))
    run.write_config(run.config() | {"data": run.config()["data"] | {"validation": "gone.jsonl"}})
    assert cli("report", "moved").status == 0
    page = Path("moved/report.html").read_text()
    assert "gone.jsonl does not exist" in page
    assert len(listed(page)["examples"]) == 120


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
    assert {row["id"] for row in listed(page)["examples"]} == differing != set()
    assert all(part in page for part in ("vs best", "4 runs on generated stories", "<b>A: ", "<b>B: "))


def test_predict_and_a_notebook_get_the_same_picture(cli, trained):
    asked = {"passage": "Mary went to the garden. John ran to the office.", "question": "Where is Mary?"}
    outcome = cli(
        "predict", trained.path, "--passage", asked["passage"], "--question", asked["question"], "--report", "p.html"
    )
    explanation = qa_zoo.load(trained.path).explain(**asked)
    assert outcome.out.startswith("garden")
    assert re.search(r'<mark class="s9 given">garden</mark>', explanation.card().rpartition("Hop 3")[2])
    assert explanation.card() in Path("p.html").read_text()
    assert explanation.card() in explanation._repr_html_()


def test_each_form_of_evidence_is_drawn_on_its_own_passage():
    asked = Example("1", "", (Passage("One two.", "A"), Passage("Three $x^{.", "<B>")))
    evidence = [Shading("gate", [(4, 7, 0.2), (9, 14, 0.6)]), Ranking("paths", [("<a>", 0.0)]), Ranking("empty", [])]
    card = Explanation(
        asked, Prediction("1", "two", 1.0), [*evidence, Grid("heads", [[0, 1]], "r", "c", ["$x^{$"])]
    ).card()
    assert re.findall(r'class="s(\d)[^>]*>(\w+)<', card) == [("3", "two"), ("9", "Three")]
    assert all(part in card for part in ("&lt;B&gt;", "&lt;a&gt;", "data:image/png"))


@pytest.mark.slow
def test_the_page_searches_and_filters_in_a_browser_and_runs_nothing_of_the_data(cli, marked_up, chromium):
    from playwright.sync_api import expect, sync_playwright

    cli("report", marked_up.path, "--output", "page.html")
    with sync_playwright() as playwright:
        page, errors, requests = playwright.chromium.launch(executable_path=chromium).new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto(Path("page.html").absolute().as_uri())
        assert MARKUP in page.locator("details[open] .qz-card p").first.inner_text()
        page.click("#more")
        assert page.locator("details").count() == 100
        assert page.locator("summary").nth(50).evaluate("row => row === document.activeElement")
        page.select_option("#verdict", "right")
        expect(page.locator("#count")).to_have_text(
            f"{round(1.2 * marked_up.metrics()['validation']['accuracy'])} of 120"
        )
        page.go_back()
        expect(page.locator("#count")).to_have_text("120 of 120")
        assert page.input_value("#verdict") == ""

        page.fill("#search", "DAY157 who")
        page.reload()
        page.click("summary")
        expect(page.locator(".qz-card p").first).to_contain_text(f"day157. {MARKUP}")
        assert (page.locator("details").count(), page.locator("p .hit").first.inner_text()) == (1, "day157")
        assert page.locator("p .gold").first.inner_text() == "Bo"
        page.click(".link")
        page.reload()
        expect(page.locator("details[open] .qz-card p").first).to_contain_text("day157")

        page.set_viewport_size({"width": 390, "height": 800})
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 31)"
        assert page.title() == "gated_attention on your data"
    assert (errors, set(requests) - {"data"}) == ([], {"file"})
