"""What every job's report and result object are built from."""

from doorstep.reports.page import TO_DO, Figure, Listing, Report, Section
from doorstep.reports.result import Result, for_people, report_of

__all__ = ["TO_DO", "Figure", "Listing", "Report", "Result", "Section", "for_people", "report_of"]
