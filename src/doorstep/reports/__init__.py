"""What every job's report and result object are built from."""

from doorstep.reports.page import Figure, Report, Section
from doorstep.reports.result import Result, for_people, report_of

__all__ = ["Figure", "Report", "Result", "Section", "for_people", "report_of"]
