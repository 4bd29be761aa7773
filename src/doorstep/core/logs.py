"""The service's log, which holds nothing about any customer."""

import logging
import traceback

log = logging.getLogger("doorstep")


def log_fault(what: str, error: BaseException) -> None:
    """Say where it happened, but not the error's own words, which can quote an order."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s: %s\n%s", what, type(error).__name__, frames)
