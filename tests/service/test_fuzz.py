"""Requests generated from the OpenAPI description, sound and unsound, never get a 500."""

import shutil
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode


def test_no_generated_request_breaks_the_service(serve, model_file, kitchens, dispatches):
    # Copies, since an erasure rewrites them.
    copies = (Path(shutil.copy(job[0], model_file.parent)) for job in (kitchens, dispatches))
    client = serve(model_file, *copies)
    schema = schemathesis.openapi.from_dict(client.ok("/openapi.json"))
    statuses = []
    for operation in (result.ok() for result in schema.get_all_operations()):

        @settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(st.one_of(operation.as_strategy(mode) for mode in GenerationMode))
        def send(case):
            request = case.as_transport_kwargs(base_url=str(client.base_url))
            given = {name: request.get(name) for name in ("method", "url", "params", "json")}
            reply = client.request(**given)
            statuses.append(reply.status_code)
            assert reply.status_code < 500, given

        send()
    assert statuses.count(200) > 30
    assert statuses.count(422) > 10
    assert "could not be taken in" not in client.get("/healthz").text
