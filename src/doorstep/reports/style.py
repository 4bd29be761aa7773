"""The colours and chart style that all reports share."""

OURS = "#0b6e75"
THEIRS = "#d9822b"
BAD = "#c2403a"
LIGHT = "#9fcfd2"
GREY = "#7a858c"
SERIES = (OURS, THEIRS, "#5b5fc7", "#8aa63b", BAD, GREY, "#b569a8", LIGHT)

CHART_STYLE = {
    "font": "sans-serif",
    "background": "white",
    "view": {"continuousWidth": 720, "continuousHeight": 260, "stroke": None},
    "mark": {"color": OURS},
    "range": {"category": SERIES},
    "title": {"anchor": "start", "fontSize": 14, "fontWeight": 600},
    "axis": {
        "gridColor": "#e9edef",
        "domainColor": "#c3ccd1",
        "tickColor": "#c3ccd1",
        "labelFontSize": 12,
        "labelSeparation": 8,
        "titleFontSize": 12,
        "titleFontWeight": 400,
    },
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "labelLimit": 320},
}
