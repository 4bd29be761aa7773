"""The colours that all charts share."""

OURS = "#0b6e75"
THEIRS = "#d9822b"
BAD = "#c2403a"
LIGHT = "#9fcfd2"
GREY = "#7a858c"
SERIES = (OURS, THEIRS, "#5b5fc7", "#8aa63b", BAD, GREY, "#b569a8", LIGHT)
SHADES = ("#e3c32d", "#6bbf59", "#21918c", "#3b528b", "#440154")
"""From low to high, each darker than the last."""
