"""The files of a report."""

import re

from roboretry.output.staging import Outputs

REPORT, JSON, CSV = "report.html", "results.json", "attempts.csv"
KEYFRAMES, PAGES = "keyframes", "pages"
_NUMBERED = rf"{KEYFRAMES}/attempt-\d+-\d+\.png", rf"{PAGES}/attempt-\d+\.html"

staged = Outputs("report", (*_NUMBERED, *map(re.escape, (CSV, JSON, REPORT)))).staged
