"""Answers as JSON, and how errors become refusals."""

import json

from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic_core import to_json

from doorstep.core.errors import DoorstepError
from doorstep.ledger import ConflictError, LedgerDownError
from doorstep.service.registry import NotServedError

_STATUS = {ConflictError: 409, NotServedError: 404}
_PROBLEMS_NAMED = 5


def as_json(answer: object) -> Response:
    """Without FastAPI's check of the answer against its documented shape."""
    return Response(to_json(answer), media_type="application/json")


def refusal(error: DoorstepError) -> Response:
    if isinstance(error, LedgerDownError):
        return _problem(
            503, "the ledger cannot be used just now. Send this again: repeats are safe"
        )
    return _problem(_STATUS.get(type(error), 422), str(error))


def malformed(error: RequestValidationError) -> Response:
    problems = error.errors()
    if problems[0]["type"] == "json_invalid" or isinstance(problems[0].get("input"), bytes):
        return _problem(422, "body: send JSON, with Content-Type: application/json")
    named = (
        f"{'.'.join(map(str, problem['loc'][1:])) or 'body'}: {problem['msg']}"
        for problem in problems[:_PROBLEMS_NAMED]
    )
    return _problem(413 if problems[0]["type"] == "too_long" else 422, "; ".join(named))


def _problem(status: int, detail: str) -> Response:
    """Escaped to ASCII, since it may quote text that is not valid Unicode."""
    retry = {"Retry-After": "5"} if status == 503 else None
    return Response(json.dumps({"detail": detail}), status, retry, "application/json")
