"""Filling the HTML templates."""

from functools import cache
from typing import Any


def render(template: str, package: str = "doorstep.reports", **values: object) -> str:
    """Fill a template in the package's `templates`, escaping every value. It may extend ours."""
    return str(_environment(package).get_template(template).render(values))


@cache
def _environment(package: str) -> Any:
    import jinja2

    loaders = [jinja2.PackageLoader(name) for name in (package, "doorstep.reports")]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
