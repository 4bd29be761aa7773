"""The reference's examples, pasted into a shell, and its description for tools."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx

from doorstep.service.guard import Access

KEY = "k" * 20


def names(answer):
    return set(answer[0] if isinstance(answer, list) else answer)


def test_the_examples_in_order_ship_an_order_and_answer_as_shown(
    serve, model_file, kitchens, dispatches, behind_nginx
):
    copies = (Path(shutil.copy(job[0], model_file.parent)) for job in (kitchens, dispatches))
    address = behind_nginx(str(serve(model_file, *copies, access=Access(KEY)).base_url))
    shell = {"PATH": os.environ["PATH"], "DOORSTEP": address, "DOORSTEP_API_KEY": KEY}
    text, answers = httpx.get(f"{address}/docs", trust_env=False).text, {}
    assert "<code>out_for_delivery</code>" in text
    for section in text.split("<section")[1:]:
        name = re.search("<h2>(.*?)</h2>", section)[1]
        parts = dict(re.findall(r'<pre class="(\w+)">(.*?)</pre>', section, re.DOTALL))
        if "command" in parts:
            command = f"{html.unescape(parts['command'])} --silent --fail"
            said = subprocess.check_output(command, shell=True, env=shell, text=True)
            if name != "GET /metrics":
                answers[name], sample = json.loads(said), json.loads(html.unescape(parts["answer"]))
                assert not answers[name] or names(sample) <= names(answers[name]), name
    assert answers["GET /v1/orders/{order_id}"]["estimate"]["stage"] == "shipped"
    assert answers["DELETE /v1/orders/{order_id}"]["orders"] == 1


def test_the_description_has_the_keys_and_the_true_shape_of_a_refusal(serve):
    client = serve(access=Access(KEY, "q" * 20))
    api = client.ok("/openapi.json")
    assert api["components"]["securitySchemes"]["apiKey"]["scheme"] == "bearer"
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            keys = {key for choice in operation["security"] for key in choice}
            bare = client.request(method, path)
            quoting = client.request(method, path, headers={"Authorization": f"Bearer {'q' * 20}"})
            assert (bare.status_code == 401) == ("apiKey" in keys), path
            assert (quoting.status_code == 403) == (keys == {"apiKey"}), path
            refusal = operation["responses"]["422"]["content"]["application/json"]["schema"]
            assert refusal["$ref"].endswith("/Problem")
    assert api["components"]["schemas"]["Problem"]["properties"] == {"detail": {"type": "string"}}
    assert "ValidationError" not in json.dumps(api)
