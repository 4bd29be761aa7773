"""Keys, other sites' pages, limits, and what the metrics give away."""

import pytest

from doorstep.core.errors import DoorstepError
from doorstep.service.guard import MAX_BODY_BYTES, Access

KEY, QUOTE_KEY, SHOP = "k" * 20, "q" * 20, "https://shop.example"
PRIVATE = {
    "/v1/orders": {"order_id": "A"},
    "/v1/orders/A": None,
    "/v1/events": [],
    "/v1/eta/track": None,
    "/v1/status": None,
    "/v1/notices": None,
    "/v1/erasures": {},
    "/metrics": None,
}


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("access", "host", "named"),
    [
        (Access(), "0.0.0.0", "needs an API key"),
        (Access(), "", "needs an API key"),
        (Access(quote_key=QUOTE_KEY), "127.0.0.1", "needs an API key"),
        (Access("short"), "127.0.0.1", "16 characters"),
        (Access(KEY, KEY), "127.0.0.1", "must differ"),
    ],
)
def test_an_unsafe_start_is_refused(access, host, named):
    with pytest.raises(DoorstepError, match=named):
        access.check(host)


def test_the_quote_key_quotes_and_does_nothing_else(serve):
    client = serve(access=Access(KEY, QUOTE_KEY))
    for headers in ({}, bearing("x" * 20), bearing(KEY[:-1]), {b"Authorization": b"Bearer \xe9"}):
        assert client.ask("/v1/eta/quote", {}, headers=headers).status_code == 401
    client.ok("/v1/eta/quote", {}, headers=bearing(QUOTE_KEY))
    for path, body in PRIVATE.items():
        replies = (
            client.ask(path, body, headers=h) for h in ({}, bearing(QUOTE_KEY), bearing(KEY))
        )
        assert [reply.status_code for reply in replies] == [401, 403, 200]
    assert client.ask("/v1/risk/quote", {}, headers=bearing(QUOTE_KEY)).status_code == 403
    assert list(client.ok("/healthz")) == ["status"]
    assert KEY not in repr(Access(KEY))


def test_only_an_allowed_site_gets_quotes_and_no_site_gets_more(serve):
    client = serve(access=Access(origins=(SHOP,)))
    allowed = client.ask("/v1/eta/quote", {}, headers={"Origin": SHOP})
    assert (allowed.status_code, allowed.headers["Access-Control-Allow-Origin"]) == (200, SHOP)
    for headers in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.ask("/v1/eta/quote", {}, headers=headers).status_code == 403
    for path, body in PRIVATE.items():
        assert client.ask(path, body, headers={"Origin": SHOP}).status_code == 403


def test_with_no_key_it_answers_only_under_a_loopback_name(serve):
    client = serve()
    statuses = [
        client.get("/v1/status", headers={"Host": host}).status_code
        for host in ("localhost:8000", "[::1]:8000", "shop.example:8000", "localhost.example")
    ]
    assert statuses == [200, 200, 403, 403]


def test_a_page_from_another_origin_can_neither_write_nor_read(serve, page):
    client, elsewhere = serve(), serve()
    page.goto(f"{elsewhere.base_url}/healthz")
    script = """async (url) => {
        const body = JSON.stringify({order_id: "A"});
        await fetch(`${url}/v1/orders`, {method: "POST", mode: "no-cors", body}).catch(() => 0);
        return fetch(`${url}/v1/status`).then(() => "read", () => "blocked");
    }"""
    assert page.evaluate(script, str(client.base_url)) == "blocked"
    assert client.registry.ledger.position() == 0
    assert 'route="none",status="403"} 2' in client.get("/metrics").text


@pytest.mark.parametrize("path", ["/v1/eta/quote", "/v1/events"])
def test_a_large_body_is_refused_with_or_without_its_length(serve, path):
    client, body = serve(), b" " * (MAX_BODY_BYTES + 1)
    for content in (body, iter([body])):
        reply = client.post(path, content=content, headers={"Content-Type": "application/json"})
        assert reply.status_code == 413


def test_metrics_count_routes_and_hold_no_ids(serve):
    client = serve()
    client.get("/v1/orders/customer-17")
    client.ok("/v1/eta/quote", {})
    metrics = client.get("/metrics").text
    assert 'doorstep_request_seconds_count{route="/v1/eta/quote",status="200"} 1' in metrics
    assert "customer-17" not in metrics
