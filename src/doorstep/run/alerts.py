"""Telling a person, through Apprise. Its URLs hold secrets, so they come from the environment."""

import os
from collections.abc import Sequence

import apprise

VARIABLE = "DOORSTEP_ALERT_URLS"


def alert(problems: Sequence[str]) -> bool:
    """False if an alert was wanted and did not go out."""
    urls = os.environ.get(VARIABLE, "").split()
    if not (urls and problems):
        return True
    channels = apprise.Apprise()
    are_sound = channels.add(list(urls))
    sent = channels.notify(
        "\n".join(problems),
        "doorstep run needs attention",
        notify_type=apprise.NotifyType.WARNING,
        body_format=apprise.NotifyFormat.TEXT,
    )
    return bool(are_sound and sent)
