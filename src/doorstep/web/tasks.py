"""The jobs on offer: what each needs, what it asks, and the commands that it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from doorstep.core.atomic import write_text
from doorstep.core.errors import DoorstepError
from doorstep.eta.data.current_promise import Wording
from doorstep.init import jobs
from doorstep.init.draft import Draft
from doorstep.web.columns import draft_of, section
from doorstep.web.forms import Answers, Field, Problems, read_form
from doorstep.web.store import Run, Step, Upload, new_folder

_TEST, _TRAIN = "Testing on your past orders", "Training the model"


@dataclass(frozen=True)
class Task:
    title: str
    purpose: str
    commands: Mapping[str, str]
    """By label. FILE stands for the export, and the questions' options go with it."""
    questions: Sequence[Field]
    """Each is named as the setting or the option that it gives."""
    job: jobs.Job | None = None
    """What `init` must find that the file can serve. Any table will do if there is none."""
    needs: str = ""

    def asked(self, draft: Draft, answers: Answers | None) -> list[Field]:
        """The questions for this export, holding any answers that were given before."""
        headers = {header: header for header in draft.export.cells.columns}
        is_promised = draft.matches.headers.keys() & {"promised_date", "promised_at"}
        fields = []
        for each in self.questions:
            if each.kind in ("select", "checks"):
                each = replace(each, options={**each.options, **headers})
            if not (is_promised and each.name == "eta.current_promise"):
                usual = each.usual if answers is None else answers.get(each.name, [])
                fields.append(replace(each, usual=usual))
        return fields


def _column(option: str, label: str, hint: str, otherwise: str = "") -> Field:
    options = {"": otherwise or "Choose a column…"}
    return Field(f"--{option}", label, options=options, hint=hint, needed=not otherwise)


_HORIZON = Field(
    "--horizon",
    "How many days ahead?",
    "whole",
    hint="Weeks, if your file is by week. Leave it empty for four weeks.",
    limits=(1, 365),
)
_OUTCOME = "A number or a yes or no, such as sales."

TASKS = {
    "eta": Task(
        "Which delivery dates can we promise?",
        "See how much sooner you could have promised, and get a model that promises new orders.",
        {_TEST: "eta backtest FILE --out=.", _TRAIN: "eta train FILE"},
        [
            Field(
                "eta.on_time",
                "Out of 100 orders, how many must be on time?",
                "percent",
                ["95"],
                hint="More on time means later dates.",
                needed=True,
                limits=(50, 99.5),
            ),
            Field(
                "eta.current_promise",
                "What do you promise today?",
                "text",
                hint="Optional. Such as 3-5 business days, or 45 minutes.",
            ),
        ],
        jobs.ETA,
        "when each order arrived, in this file or a tracking file",
    ),
    "dates": Task(
        "Which dates can we promise without tracking?",
        "Your own packing times plus the carrier's word. It cannot say how often they will hold.",
        {
            _TRAIN: "eta train FILE",
            "Writing the table of dates": "eta table eta.doorstep --out=promise-table.xlsx",
        },
        [
            Field(
                "eta.transit",
                "How long does your carrier say it takes?",
                "text",
                ["2-5 business days"],
                needed=True,
            )
        ],
        jobs.UNTRACKED_ETA,
    ),
    "prep": Task(
        "When will the food be ready?",
        "See how well your orders could have been quoted, and get a model that quotes new ones.",
        {_TEST: "prep backtest FILE --out=.", _TRAIN: "prep train FILE"},
        [
            Field(
                "prep.within",
                "How many minutes over the quote is late?",
                "number",
                ["3"],
                needed=True,
                limits=(0.5, 240),
            ),
            Field(
                "prep.breach",
                "Out of 100 orders, how many may be late?",
                "percent",
                ["15"],
                needed=True,
                limits=(1, 50),
            ),
        ],
        jobs.PREP,
        "the minutes to prepare each order, or when it was ready",
    ),
    "kitchens": Task(
        "Which kitchens are slow, and when?",
        "Each outlet's trend, slow hours and slow dishes.",
        {"Scoring the kitchens": "prep scorecard FILE --out=."},
        [Field("--days", "Over how many recent days?", "whole", ["28"], limits=(1, 365))],
        jobs.PREP,
    ),
    "risk": Task(
        "Which deliveries will fail?",
        "See how many failures you could have caught, and get a model that ranks new orders.",
        {_TEST: "risk backtest FILE --out=.", _TRAIN: "risk train FILE"},
        [
            Field(
                "risk.outcome_known_after",
                "How many days after sending do you know if it failed?",
                "whole",
                hint="Such as 1 for your own vans, or 7 for parcels that come back.",
                needed=True,
                limits=(1, 45),
            )
        ],
        jobs.RISK,
        "a status that says which orders were returned or lost",
    ),
    "items": Task(
        "How many of each item will we sell?",
        "A forecast for every item, with its likely range.",
        {"Forecasting each item": "demand items FILE --out=."},
        [_HORIZON],
        jobs.ITEMS,
        "the item, the quantity and the day",
    ),
    "orders": Task(
        "How many orders are coming?",
        "A forecast by day, with its likely range.",
        {"Forecasting orders": "demand forecast FILE --out=."},
        [_HORIZON],
        jobs.ORDER_COUNTS,
        "the day, with an order number or the number of orders",
    ),
    "compare": Task(
        "Which side of a trial did better?",
        "For orders that were split at random between the old way and a new one.",
        {"Comparing the sides": "impact compare FILE --out=."},
        [
            _column("arm", "Which column says the side?", "Such as old and new, or A and B."),
            _column("outcome", "What should have changed?", _OUTCOME),
        ],
    ),
    "rollout": Task(
        "Did a change in some places help?",
        "For a change that reached some outlets or regions and not the rest.",
        {"Measuring the change": "impact rollout FILE --out=."},
        [
            _column("unit", "Which column names the place?", "Such as the outlet or town."),
            _column("date", "Which column has the date?", ""),
            _column("outcome", "What should have changed?", _OUTCOME, "The number of rows"),
            _column("treatment", "Which column says it had begun?", "", "None: I will list them"),
            Field(
                "--start",
                "Or list where and when it began",
                "lines",
                hint="One a line, such as Leeds=2025-03-31",
            ),
        ],
    ),
    "estimate": Task(
        "Did an action help those who chose it?",
        "For an offer or advice that people were free to take or leave.",
        {"Measuring the action": "impact estimate FILE --out=."},
        [
            _column("treatment", "Which column says who acted?", "A yes or no, or an amount."),
            _column("outcome", "What should have changed?", _OUTCOME),
            Field("--treated", "Which value means they acted?", "text", hint="If it is not yes."),
            Field(
                "--controls",
                "What else was known before they chose?",
                "checks",
                hint="The answer is fair only if you tick all that swayed the choice.",
                needed=True,
            ),
        ],
    ),
}


def is_offered(task: Task, draft: Draft) -> bool:
    if task.job is jobs.UNTRACKED_ETA and "shipped_at" not in draft.matches.headers:
        return False  # the dates would owe nothing to the file
    return task.job is None or task.job in draft.served


def read_answers(fields: Sequence[Field], answers: Answers) -> tuple[Answers, Problems]:
    values, problems = read_form(fields, answers)
    for name in values.keys() & {"eta.current_promise", "eta.transit"}:
        try:
            Wording.of(values[name][0], name)
        except DoorstepError:
            problems[name] = "Write it like 3-5 business days, or 45 minutes"
    starts = values.get("--start", [])
    if not all("=" in line for line in starts):
        problems["--start"] = "Write each line like Leeds=2025-03-31"
    elif "--start" in answers and bool(starts) == ("--treatment" in values):
        problems["--start"] = "Either choose that column or list them here"
    return values, problems


def new_run(upload: Upload, name: str, values: Answers) -> Run:
    """A folder with the run's settings, and the commands to give in it."""
    task, folder = TASKS[name], new_folder(upload.folder)
    job = next(iter(task.commands.values())).split()[0]
    own = section(values, job)
    if "outcome_known_after" in own:
        own["outcome_known_after"] += "d"
    draft = draft_of(upload, **({job: own} if own else {}))
    write_text(folder / "doorstep.toml", draft.text())

    given = [f"../export/{upload.name}"]
    if upload.tracking and job in ("eta", "risk"):
        given.append(f"--shipments=../tracking/{upload.tracking}")
    given += [f"{key}={each}" for key in values if key.startswith("--") for each in values[key]]
    steps = []
    for label, line in task.commands.items():
        before, file, after = line.partition("FILE")
        words = [*before.split(), *(given if file else []), *after.split()]
        steps.append(Step(label=label, words=words))
    return Run(folder=folder, task=name, title=task.title, steps=steps)
