"""`serve`, as a process on the loopback."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import qa_zoo
from qa_zoo.inference.batching import Batcher
from qa_zoo.inference.server import MAX_BYTES, MAX_CHARACTERS
from tests.e2e.processes import started
from tests.helpers import example, stories, train

ASKED = {"passage": "Mary went to the garden. John ran to the office.", "question": "Where is Mary?"}


@contextmanager
def serving(*arguments):
    with started("serve", *map(str, arguments), "--port", "0") as process:
        line = process.stderr.readline()
        assert line.startswith("Serving on http://127.0.0.1:"), line
        with httpx.Client(base_url=line.split()[-1], trust_env=False, timeout=60) as client:
            yield client, process


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("served") / "run", "model=dynamic_chunk", "trainer.max_steps=5").path


@pytest.fixture(scope="module")
def client(run):
    (notes := run.parent / "notes").mkdir()
    (notes / "diary.txt").write_text("Mary went to the garden.")
    with serving(run, "--documents", notes) as (client, _):
        yield client


def test_requests_share_a_batch_and_a_bad_one_fails_alone():
    class Echo:
        def predict(self, examples):
            sizes.append(len(examples))
            if any(not own.question for own in examples):
                raise qa_zoo.InputError("no question")
            return [own.question for own in examples]

    async def ask(*requests):
        batcher = Batcher(Echo())
        asked = ([example("Text.", question, "Text") for question in request] for request in requests)
        return await asyncio.gather(*map(batcher.predict, asked), return_exceptions=True)

    def on_its_own_loop(*requests):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, ask(*requests)).result()

    sizes = []
    assert on_its_own_loop(["a"], ["b", "c"]) == [["a"], ["b", "c"]]
    assert sizes == [3]
    first, bad, last = on_its_own_loop(["a"], [""], ["b"])
    assert (first, type(bad), last) == (["a"], qa_zoo.InputError, ["b"])


@pytest.mark.slow
def test_many_clients_each_get_the_model_s_answer_to_their_own_question(client, run):
    questions = [{"passage": own.context, "question": own.question, "id": own.id} for own in stories(48)]
    expected = [(own.id, own.answer) for own in qa_zoo.load(run).answer_batch(questions)]
    with ThreadPoolExecutor(16) as pool:
        alone = list(pool.map(lambda question: client.post("/predict", json=question).json(), questions))
    for answers in (alone, client.post("/predict", json=questions).json()):
        assert [(own["id"], own["answer"]) for own in answers] == expected


@pytest.mark.slow
def test_it_describes_itself_and_answers_from_documents(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/openapi.json").json()["paths"].keys() == {"/predict", "/explain", "/ask", "/health"}
    found = client.post("/ask", json={"question": "Where is Mary?"}).json()
    assert found["source"].endswith("diary.txt")
    assert found["answer"] in found["passage"]


@pytest.mark.slow
def test_bad_input_gets_its_cause(client):
    for path, body, cause in [
        ("/predict", {"question": "Who?"}, "passage: Field required"),
        ("/predict", ASKED | {"context": "x"}, "context: Extra inputs"),
        ("/predict", [ASKED, ASKED | {"question": 3}], "1.question"),
        ("/predict", ASKED | {"passage": " "}, "passage"),
        ("/predict", ASKED | {"passage": "a " * MAX_CHARACTERS}, "characters"),
        ("/explain", ASKED | {"passage": []}, "passage"),
        ("/ask", {"question": " "}, "Give a question"),
    ]:
        response = client.post(path, json=body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text
    as_json = {"Content-Type": "application/json"}
    assert "JSON" in client.post("/predict", content="{", headers=as_json).json()["detail"]
    assert "Content-Type" in client.post("/predict", content="{}").json()["detail"]
    assert client.post("/predict", content=iter([b" " * MAX_BYTES, b"{}"]), headers=as_json).status_code == 413
    assert client.get("/health", headers={"Host": "elsewhere.example"}).status_code == 400
    half_a_pair = r'{"passage": "\ud83d", "question": "What?"}'
    assert client.post("/predict", content=half_a_pair, headers=as_json).status_code == 200


@pytest.mark.slow
def test_the_page_answers_and_keeps_text_as_text(client, chromium):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(str(client.base_url))
        page.click("button")
        expect(page.locator("#result")).to_contain_text("Give a question")
        page.fill("input", "Where is Mary?")
        page.click("button")
        expect(page.locator("#result")).to_contain_text("diary.txt, line 1")
        page.fill("textarea", "Mary went to the <img src=x> garden.")
        page.click("button")
        expect(page.locator("#result .qz-card")).to_contain_text("<img src=x>")


@pytest.mark.slow
def test_a_taken_port_is_named_and_a_signal_ends_it_quietly(run, cli):
    with serving(run) as (client, process):
        assert client.post("/ask", json={"question": "Who?"}).status_code == 404
        assert "Cannot listen" in cli("serve", run, "--port", client.base_url.port).err
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=30)[1].strip() == "Stopped."
