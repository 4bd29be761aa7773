"""Units of weight, length, volume and time, as people abbreviate them."""

import re

_MEASURES: tuple[dict[str, float], ...] = (
    {"mg": 0.001, "g": 1, "gm": 1, "gram": 1, "kg": 1000, "kilo": 1000, "kilogram": 1000}
    | {"lb": 453.59237, "pound": 453.59237, "oz": 28.349523125, "ounce": 28.349523125},
    {"m": 1, "metre": 1, "meter": 1, "cm": 0.01, "mm": 0.001, "km": 1000}
    | {"mi": 1609.344, "mile": 1609.344},
    {"ml": 1, "cl": 10, "l": 1000, "litre": 1000, "liter": 1000},
    {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
    | {"h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400, "week": 604_800},
    {"%": 1},
)
UNITS = tuple(dict.fromkeys(unit for measure in _MEASURES for unit in measure))


def unit_named(word: str) -> str | None:
    """The unit that "KG" or "minutes" is."""
    word = word.lower()
    return next(
        (unit for unit in (word, word.removesuffix("s")) if unit in UNITS and word != "ms"), None
    )


def unit_in(name: str) -> str | None:
    """The unit that ends a name such as weight_g, "Weight (kg)" or prepMinutes."""
    words = re.findall(r"[A-Z]{2,}s?|[A-Z]?[a-z]+|[A-Z%]", name)
    return unit_named(words[-1]) if len(words) > 1 else None


def factor(unit: str, wanted: str) -> float | None:
    """How many `wanted` make one `unit`, if they measure the same thing."""
    sizes = (m[unit] / m[wanted] for m in _MEASURES if unit in m and wanted in m)
    return next(sizes, None)
