"""Quoting many orders for little more than the cost of one."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from doorstep.eta import EtaFollower, EtaModel, Quote, as_terms
from doorstep.service.field_names import unused
from doorstep.service.messages import Parcel
from doorstep.service.registry import ModelRegistry

_LARGEST_BATCH = 64
_TURNS_TO_READ = 2
"""The event loop reads a request in one turn, and hands it to the batcher in the next."""
_CONTROLS = ("on_time", "order_id", "customer_id")
"""The service itself reads these, to choose the target and the arm."""


@dataclass(frozen=True)
class Question:
    """One checked order, and the state that is to answer it."""

    model: EtaModel
    version: str
    order: dict[str, Any]
    target: float
    unused: Sequence[str] = ()

    @classmethod
    def of(cls, fields: dict[str, Any], live: EtaFollower, model: EtaModel) -> "Question":
        target = fields.get("on_time", model.settings.eta.on_time)
        order, known = model.read_order(fields), Parcel.model_fields
        others = [name for name in unused(fields, live.fields, known) if name not in _CONTROLS]
        return cls(model, live.version, order, target, others)

    def answered(self, quote: Quote) -> dict[str, Any]:
        remarks = {"unused": self.unused, "unrecognised": self.model.unrecognised(self.order)}
        return as_terms(quote, self.target, self.version) | remarks


def timed(fields: dict[str, Any]) -> dict[str, Any]:
    return fields if "placed_at" in fields else fields | {"placed_at": datetime.now(UTC)}


def question_for(parcel: Parcel, registry: ModelRegistry) -> Question:
    """It may wait for a replay, so it is not for the event loop's thread."""
    fields = timed(parcel.filled(registry.zone))
    live = registry.eta_for(fields)
    return Question.of(fields, live, live.at(fields["placed_at"]))


def answers(questions: Sequence[Question]) -> list[dict[str, Any]]:
    alike = defaultdict(list)
    for number, question in enumerate(questions):
        # Orders of one year at a time, so that a stray date cannot stretch the others' calendar.
        alike[id(question.model), question.target, question.order["placed_at"].year].append(number)
    quotes: dict[int, Quote] = {}
    for numbers in alike.values():
        first = questions[numbers[0]]
        orders = [questions[number].order for number in numbers]
        quotes.update(zip(numbers, first.model.quotes(orders, first.target), strict=True))
    return [question.answered(quotes[number]) for number, question in enumerate(questions)]


class QuoteBatcher:
    """Answers single quotes together, once the event loop has no more of them to read.

    It sets no timer, so a lone quote is not held up.
    """

    def __init__(self) -> None:
        self._waiting: list[tuple[Question, asyncio.Future[dict[str, Any]]]] = []
        self._gathering: asyncio.Task[None] | None = None  # the loop holds its tasks weakly

    def ask(self, question: Question) -> asyncio.Future[dict[str, Any]]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            self._gathering = loop.create_task(self._gather())
        self._waiting.append((question, answer := loop.create_future()))
        return answer

    async def _gather(self) -> None:
        gathered = 0
        while gathered < len(self._waiting) < _LARGEST_BATCH:
            gathered = len(self._waiting)
            for _ in range(_TURNS_TO_READ):
                await asyncio.sleep(0)
        self._serve()

    def _serve(self) -> None:
        waiting = [(question, answer) for question, answer in self._waiting if not answer.done()]
        self._waiting = []
        try:
            found = answers([question for question, _ in waiting])
        except Exception as error:
            for _, answer in waiting:
                answer.set_exception(error)
        else:
            for (_, answer), terms in zip(waiting, found, strict=True):
                answer.set_result(terms)
