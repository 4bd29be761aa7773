"""The API described: openapi.json for tools, and a page with examples for people."""

import json
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from doorstep.service.console import page
from doorstep.service.guard import KEY_VARIABLE, QUOTE_KEY_VARIABLE, STOREFRONT, needs_key
from doorstep.service.messages import EXAMPLE_ORDER, EXAMPLE_TIMES

Json = dict[str, Any]
_REFUSALS = {
    "401": "No key, or a wrong one",
    "403": "The quote-only key, or another site's page",
    "404": "No such order, or no model for that job",
    "409": "That order_id or event_id is on record with other contents",
    "413": "Over 2 MB, 1,000 items in a list, or 100 lines or options",
    "422": "A bad field, which the detail names",
    "503": "The ledger cannot be used just now. Send it again later",
}
_PROBLEM = {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}
_KEYS = {"apiKey": KEY_VARIABLE, "quoteKey": QUOTE_KEY_VARIABLE}


def add_reference_routes(app: FastAPI) -> None:
    @cache
    def described() -> str:
        return json.dumps(_completed(app.openapi()))

    @app.get("/openapi.json", include_in_schema=False)
    def description() -> Json:
        """The examples are of a new order, placed just now, so that they can be sent as shown."""
        text, now = described(), datetime.now(UTC)
        for example, minutes in zip(EXAMPLE_TIMES, (2, 1), strict=True):
            text = text.replace(example, f"{now - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}")
        found: Json = json.loads(text.replace(EXAMPLE_ORDER, f"EXAMPLE-{now:%y%m%d%H%M%S}"))
        return found

    @app.get("/docs", include_in_schema=False)
    def reference() -> HTMLResponse:
        return page("reference.html", requests=list(_requests(description())), refusals=_REFUSALS)


def _completed(api: Json) -> Json:
    """With what FastAPI cannot see: the keys, the shape of refusals, and sample answers."""
    answers = json.loads(files("doorstep.service").joinpath("answers.json").read_text("utf-8"))
    problem = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, methods in api["paths"].items():
        keys = [key for key in _KEYS if needs_key(path) and (key == "apiKey" or path in STOREFRONT)]
        for method, operation in methods.items():
            operation["security"], responses = [{key: []} for key in keys], operation["responses"]
            responses |= {n: {"description": s, "content": problem} for n, s in _REFUSALS.items()}
            if answer := answers.get(f"{method.upper()} {path}"):
                responses["200"]["content"]["application/json"]["example"] = answer
    schemas = api["components"]["schemas"]
    kept = {name: schema for name, schema in schemas.items() if "ValidationError" not in name}
    schemes = {
        key: {"type": "http", "scheme": "bearer", "description": f"The service's {variable}"}
        for key, variable in _KEYS.items()
    }
    components = {"schemas": kept | {"Problem": _PROBLEM}, "securitySchemes": schemes}
    return api | {"components": components, "servers": [{"url": "."}]}


def _requests(api: Json) -> Iterator[Json]:
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            body = _json_in(operation.get("requestBody", {})).get("schema", {})
            name = body.get("items", body).get("$ref", "").rpartition("/")[2]
            message = api["components"]["schemas"].get(name, {})
            sent = message.get("examples", [None])
            answer = _json_in(operation["responses"]["200"]).get("example")
            yield {
                "name": f"{method.upper()} {path}",
                "about": operation["description"],
                "command": _command(method, path, operation, sent if "items" in body else sent[0]),
                "answer": answer and json.dumps(answer, indent=2, ensure_ascii=False),
                "message": message,
            }


def _json_in(part: Json) -> Json:
    found: Json = part.get("content", {}).get("application/json", {})
    return found


def _command(method: str, path: str, operation: Json, body: object) -> str | None:
    """None for a platform's webhook, which only the platform can sign."""
    if method == "post" and not body:
        return None
    examples = {
        given["name"]: given["schema"]["examples"][0]
        for given in operation.get("parameters", ())
        if given["in"] == "path"
    }
    verb = "" if method in ("get", "post") else f"-X {method.upper()} "
    address = f'"$DOORSTEP{path.format(**examples)}"'
    lines = [f"curl {verb}{address}", f'-H "Authorization: Bearer ${KEY_VARIABLE}"']
    if body:
        lines.append(f"--json {shlex.quote(json.dumps(body))}")
    return " \\\n  ".join(lines)
