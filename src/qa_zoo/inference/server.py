"""A model behind HTTP."""

import ipaddress
import json
import socket
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Discriminator, Field, Tag
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from qa_zoo.data.example import Example
from qa_zoo.errors import InputError
from qa_zoo.figures.explanation import render
from qa_zoo.inference.batching import Batcher
from qa_zoo.inference.document_qa import PASSAGES, Library
from qa_zoo.inference.pipeline import Pipeline
from qa_zoo.inference.predictor import Model, example_of
from qa_zoo.terminal import console

MAX_BYTES, MAX_QUESTIONS, MAX_PASSAGES = 1_000_000, 1000, 50
MAX_CHARACTERS = 100_000  # Of one question's passages. Self-attention needs memory in the square of their length.


class Question(BaseModel, extra="forbid"):
    """A question with the text that answers it."""

    passage: str | list[str] | dict[str, str] = Field(description="A text, several, or several by their titles")
    question: str = Field("", max_length=MAX_CHARACTERS // 10)
    candidates: list[str] = Field([], description="The answers to choose from, if the choice is closed")
    id: str | int | None = Field(None, description="Returned with the answer")

    def example(self, number: int = 1) -> Example:
        """Make what a model reads. Without an id, it takes its `number` in the request."""
        example = example_of(str(number if self.id is None else self.id), self.passage, self.question, self.candidates)
        if len(example.context) > MAX_CHARACTERS:
            raise InputError(f"Question {example.id} has over {MAX_CHARACTERS:,} characters of passages. Use /ask.")
        return example


class Query(BaseModel, extra="forbid"):
    """A question for the documents."""

    question: str = Field(max_length=MAX_CHARACTERS // 10)
    passages: int = Field(PASSAGES, ge=1, le=MAX_PASSAGES, description="How many to retrieve and read")


OneOrMany = Annotated[
    Annotated[Question, Tag("question")] | Annotated[list[Question], Field(max_length=MAX_QUESTIONS), Tag("list")],
    Discriminator(lambda body: "list" if isinstance(body, list) else "question"),
]


class _AsciiJson(JSONResponse):
    """JSON may carry half of a surrogate pair, which an answer can repeat and UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def create_app(model: Model, documents: Path | None = None) -> FastAPI:
    """Make the ASGI application. With `documents`, the model must be a span reader or a pipeline."""
    # FastAPI's own pages on the API would load scripts from other sites.
    app = FastAPI(
        title="qa_zoo", version=version("qa-zoo"), docs_url=None, redoc_url=None, default_response_class=_AsciiJson
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BYTES)
    app.add_exception_handler(InputError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    batcher = Batcher(model)

    @app.post("/predict", response_model=None)
    async def predict(body: Annotated[OneOrMany, Body()]) -> dict[str, Any] | list[dict[str, Any]]:
        """Answer one question, or a list of them."""
        if isinstance(body, Question):
            return (await batcher.predict([body.example()]))[0].to_json()
        examples = [question.example(number) for number, question in enumerate(body, 1)]
        return [prediction.to_json() for prediction in await batcher.predict(examples)]

    @app.post("/explain", response_class=HTMLResponse)
    async def explain(body: Question) -> str:
        """Answer one question, as HTML with pictures of how."""
        return await batcher.call(lambda: model.explanations([body.example()])[0].card())

    if documents is not None:
        library = Library(model if isinstance(model, Pipeline) else Pipeline(model), documents)

        @app.post("/ask", response_model=None)
        async def ask(body: Query) -> dict[str, Any]:
            """Answer from the documents. The answer is empty if they hold none."""
            return (await batcher.call(lambda: library.ask(body.question, body.passages))).to_json()

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Say that the model is loaded."""
        return {"status": "ok"}

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    async def page() -> str:
        return render("serve.html", title="Ask the reader", has_documents=documents is not None, connects=True)

    return app


def _refuse(_: Request, error: Exception) -> JSONResponse:
    cause = str(error)
    if isinstance(error, RequestValidationError):
        faults = error.errors()[:3]
        cause = " ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in faults)
        if isinstance(error.body, bytes):
            cause = "Send JSON, with the header Content-Type: application/json."
    return _AsciiJson({"detail": cause}, 422)


def listen(host: str, port: int) -> socket.socket:
    """Take the port, before any time is spent on loading."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another.") from error


def run(model: Model, documents: Path | None, listener: socket.socket) -> None:
    """Serve until interrupted."""
    app, (address, port, *_) = create_app(model, documents), listener.getsockname()
    host = f"[{address}]" if ":" in address else address
    if ipaddress.ip_address(address).is_loopback:  # A web page could otherwise get in, under a name that points here.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", host])
    else:
        console.print("Anyone who can reach this machine can use the model, and read from any documents.")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a reply's body waits 40 ms behind its headers.
    console.print(f"Serving on http://{host}:{port}")
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
