const HINTS = { on_time: "Such as 90%", items: "Such as 2 x Chips, 1 x Lemonade", placed_at: "Now, if empty" };
const TRIALS = {
  eta: { path: "v1/console/quote", answered: delivery, more: [{ name: "on_time", kind: "share", choices: [] }] },
  prep: { path: "v1/prep/quote", answered: meal, more: [] },
  risk: { path: "v1/risk/quote", answered: dispatch, more: [] },
};

function delivery(quote) {
  const chance = quote.chance === null ? "" : `, with a ${percent(quote.chance)} chance of arriving in time`;
  const unseen = Object.entries(quote.unrecognised).map(([name, value]) => say(`The model has never seen the ${labelOf(name).toLowerCase()} ${value}.`, "notice warning"));
  return [
    say(`Arrives ${span(quote)}`, "lead"),
    say(`Most likely ${when(quote.likely)}${chance}. Order by ${when(quote.order_by)}. The target is ${percent(quote.on_time, 1)}.`, "soft"),
    ...unseen,
    make("div", { className: "cards" }, chart(quote.chart), make("div", {}, reasonsTable(quote))),
  ];
}

function meal(quote) {
  const door = quote.door_promise === null ? "" : ` Promise it at the door in ${minutes(quote.door_promise)}.`;
  return [
    say(`Ready in ${minutes(quote.prep_quote)}`, "lead"),
    say(`Usually ${count(quote.prep_low)} to ${minutes(quote.prep_high)}. The courier should be there in ${minutes(quote.courier_minutes)}.${door}`, "soft"),
    quote.unsure && say("The model is unsure of this order: the outlet or the dishes may be new to it.", "notice warning"),
  ];
}

function dispatch(quote) {
  return [
    make("p", { className: "lead" }, `${percent(quote.chance_of_failure)} chance of failing `, badge(quote.band)),
    say([quote.reasons && capitalised(quote.reasons), quote.action && `Action: ${quote.action}`].filter(Boolean).join(". "), "soft"),
  ];
}

function field(job, { name, kind, choices }) {
  const id = `${job}-${name}`;
  const option = (value, text = value) => make("option", { value }, text);
  const input =
    kind === "flag"
      ? make("select", { id, name }, option("", "Not known"), option("yes", "Yes"), option("no", "No"))
      : make("input", { id, name, autocomplete: "off", type: kind === "time" ? "datetime-local" : "text", inputMode: kind === "number" ? "decimal" : "" });
  input.dataset.kind = kind;
  input.setAttribute("aria-describedby", `${id}-note`);
  if (choices.length) input.setAttribute("list", `${id}-choices`);
  const note = make("span", { id: `${id}-note`, className: "hint" }, HINTS[name]);
  const list = make("datalist", { id: `${id}-choices` }, ...choices.map((value) => option(value)));
  return make("div", {}, make("label", { htmlFor: id }, labelOf(name)), input, note, list);
}

// 90%, 90 and 0.9 are one share.
function valueOf({ name, value, dataset }) {
  if (dataset.kind !== "share") return value;
  const number = Number(value.replace("%", "").replace(",", "."));
  const share = number > 1 || value.includes("%") ? number / 100 : number;
  if (!(share >= 0.5 && share <= 0.995)) throw new Error(`${name}: give a target from 50% to 99.5%`);
  return share;
}

function mark(input, problem) {
  input.ariaInvalid = problem ? "true" : null;
  Object.assign(byId(`${input.id}-note`), { className: problem ? "error" : "hint", textContent: problem ?? HINTS[input.name] ?? "" });
}

function startTrial(section, known) {
  const { job, main } = section.dataset;
  const { path, answered, more } = TRIALS[job];
  const [form, problem, answer] = ["form", "[role=alert]", ".answer"].map((part) => section.querySelector(part));
  const [first, rest] = section.querySelectorAll(".fields");
  const fields = [...known, ...more];
  const leading = main.split(" ").flatMap((name) => fields.filter((each) => each.name === name));
  first.replaceChildren(...leading.map((each) => field(job, each)));
  rest.replaceChildren(...fields.filter((each) => !leading.includes(each)).map((each) => field(job, each)));
  const inputs = [...form.querySelectorAll("[name]")];

  // An answer never stands under other inputs than its own.
  form.oninput = () => {
    forget(form);
    show(answer);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    inputs.forEach((input) => mark(input, null));
    showNotice(problem, null);
    show(answer, say("Working it out…", "soft"));
    try {
      const body = Object.fromEntries(inputs.filter((input) => input.value.trim()).map((input) => [input.name, valueOf(input)]));
      const quote = await ask(form, path, { body });
      if (!quote) return;
      show(answer, ...answered(quote));
      answer.firstChild.scrollIntoView({ block: "nearest" });
    } catch (error) {
      show(answer);
      const [, name, why] = error.message.match(/^(\w+)[^:]*: ([^;]*)/) ?? [];
      const input = inputs.find((each) => each.name === name);
      if (!input) return showNotice(problem, error.message);
      mark(input, capitalised(why.replace(/^input should be/i, "must be").replace(/^field required/i, "needed").replace(/, unable to .*/, "")));
      if (rest.contains(input)) rest.parentNode.open = true;
      input.focus();
    }
  };
}
