"""The one HTTP client, which waits and tries again where a platform is busy or down."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from httpx_retries import Retry, RetryTransport

from doorstep.connectors.platform import Pull
from doorstep.core.errors import DoorstepError

ATTEMPTS = 7
BACKOFF_SECONDS = 0.5
_TIMEOUT_SECONDS = 60


class TryAgainError(httpx.TransportError):
    """The platform is throttling."""


@contextmanager
def client_for(name: str, url: str, pull: Pull) -> Iterator[httpx.Client]:
    """Errors name neither the request nor the answer, which can hold secrets."""
    retry = Retry(
        total=ATTEMPTS,
        backoff_factor=BACKOFF_SECONDS,
        backoff_jitter=0.2,
        allowed_methods=("GET", "POST"),  # a POST here is a query, or asks for a token
        status_forcelist=(429, 500, 502, 503, 504),
        retry_on_exceptions=(*Retry.RETRYABLE_EXCEPTIONS, TryAgainError),
        validate_response=pull.check,
    )
    transport = RetryTransport(retry=retry)
    try:
        with httpx.Client(
            base_url=url, auth=pull.auth(url), timeout=_TIMEOUT_SECONDS, transport=transport
        ) as client:
            yield client
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        remedy = "Pull again later: it resumes"
        if status < 429:
            remedy = f"Check connectors.{name}.url, and the keys and their rights"
        raise DoorstepError(f"{name} answered with status {status}. {remedy}") from None
    except httpx.HTTPError as error:
        raise DoorstepError(
            f"{name} could not be read ({type(error).__name__}). Pull again later: it resumes"
        ) from None
