"""Answering the questions of many clients together, which is several times as fast as one after another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from qa_zoo.data.example import Example, Prediction
from qa_zoo.inference.predictor import Model

Result = TypeVar("Result")


class _Request(NamedTuple):
    examples: list[Example]
    reply: "asyncio.Future[list[Prediction]]"


class Batcher:
    """Runs a model on one thread. The requests that arrive while it is busy make its next batch."""

    def __init__(self, model: Model) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1)
        self._waiting: list[_Request] = []
        self._draining: asyncio.Task[None] | None = None

    async def call(self, work: Callable[[], Result]) -> Result:
        """Do any other work with the model, in its turn."""
        return await asyncio.wrap_future(self._thread.submit(work))

    async def predict(self, examples: list[Example]) -> list[Prediction]:
        """Answer one request's examples."""
        self._waiting.append(request := _Request(examples, asyncio.get_running_loop().create_future()))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await asyncio.shield(request.reply)  # A client that leaves must not cancel what others share.

    async def _drain(self) -> None:
        while self._waiting:
            requests, self._waiting = self._waiting, []
            await self._answer(requests)

    async def _answer(self, requests: list[_Request]) -> None:
        examples = [example for request in requests for example in request.examples]
        try:
            predictions = iter(await self.call(lambda: list(self._model.predict(examples))))
        except Exception as error:
            if len(requests) == 1:
                requests[0].reply.set_exception(error)
                return
            for request in requests:  # Only the request that is at fault may fail.
                await self._answer([request])
        else:
            for request in requests:
                request.reply.set_result([next(predictions) for _ in request.examples])
