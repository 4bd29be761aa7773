"""What the job's results share."""

from collections.abc import Sequence

from doorstep.reports import Result
from doorstep.tables import Table


class DemandResult(Result):
    """Subclasses have the fields `remarks` and `read`."""

    remarks: Sequence[str]
    read: Sequence[Table]

    def inputs(self) -> Sequence[Table]:
        return self.read

    def notes(self) -> list[str]:
        return [*super().notes(), *self.remarks]
