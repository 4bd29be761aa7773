// Every value reaches the page as text, never as markup.
const MAIN_FIELDS = ["vendor_id", "dest_postcode", "dest_region", "carrier", "service", "product_id"];
const REFRESH_MILLISECONDS = 30_000;
const PER_DAY = { day: 1, hour: 24, minute: 1440 };
const MOST_LABELS = 14;
const CHART_PIXELS = 150;

const byId = (id) => document.getElementById(id);
const percent = (share, digits = 0) => (share === null ? "–" : `${(100 * share).toFixed(digits)}%`);
const count = (number) => Math.round(number).toLocaleString("en-GB");
let key = "";

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Times are shown as the service gives them, in the business's zone and not the browser's.
function day(text, parts = { weekday: "short", day: "numeric", month: "short" }) {
  const midnight = new Date(text.slice(0, 10));
  return midnight.toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" }).replace(",", "");
}
const clock = (text) => text.slice(11, 16);
const when = (text) => (text ? `${day(text)} ${clock(text)}`.trim() : "–");

async function ask(path, body) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${key}` };
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (reply.status === 401 || reply.status === 403) byId("unlock").hidden = false;
  const answer = await reply.json();
  if (!reply.ok) throw new Error(reply.status === 401 ? "Enter this service's API key." : answer.detail);
  return answer;
}

// A heading that starts with "#" is a column of numbers.
function showTable(id, headings, rows, otherwise = "") {
  const cells = (tag) => (text, column) =>
    make(tag, { className: headings[column].startsWith("#") ? "number" : "" }, text);
  const head = make("tr", {}, ...headings.map((text) => text.replace("#", "")).map(cells("th")));
  const body = rows.map((row) => make("tr", {}, ...row.map(cells("td"))));
  byId(id).replaceChildren(rows.length ? make("table", {}, head, ...body) : otherwise);
}

function showWarnings(lines) {
  byId("warnings").replaceChildren(...lines.map((line) => make("p", { className: "warning" }, line)));
}

function figure(value, label, detail, isShort = false) {
  const className = isShort ? "figure short" : "figure";
  return make("div", { className }, make("b", {}, value), label, make("small", {}, detail));
}

function showRecord(eta) {
  const told = eta.record.filter((arm) => arm.arm !== "shadow");
  const total = (value) => told.reduce((sum, arm) => sum + value(arm), 0);
  const judged = total((arm) => arm.judged);
  const onTime = judged ? total((arm) => arm.judged * arm.on_time) / judged : null;
  const length = (days) => (days * PER_DAY[eta.unit]).toFixed(1);
  const promised = judged ? length(total((arm) => arm.judged * arm.promise_days) / judged) : "–";
  byId("figures").replaceChildren(
    figure(percent(onTime, 1), "on time", `target ${percent(eta.target, 1)}`, judged && onTime < eta.target),
    figure(promised, `${eta.unit}s promised`, "on average"),
    figure(count(eta.open), "open orders", `${count(eta.overdue)} already late`),
    figure(count(eta.at_risk), "at risk", "likely to be late"),
  );
  byId("as-of").textContent =
    `As of ${when(eta.as_of)}. The rate is of ${count(judged)} promises that fell due in the last ` +
    `${eta.record_days} days; ${count(total((arm) => arm.ended_otherwise))} more were cancelled, lost or returned.`;
  const arms = eta.record.map((arm) => [arm.arm, count(arm.judged), percent(arm.on_time, 1), length(arm.promise_days)]);
  showTable("arms", ["Arm", "#Promises", "#On time", `#Promised, in ${eta.unit}s`], arms.length > 1 ? arms : []);
}

function showTrouble(eta) {
  const lanes = eta.slow_lanes.map((lane) => [lane.name, lane.kind, percent(lane.pace), count(lane.behind)]);
  showTable("lanes", ["Where", "Kind", "#Pace against usual", "#Deliveries behind"], lanes, "Nothing is running slow.");
  const orders = eta.most_urgent.map((order) => [
    order.order_id, order.stage, when(order.promised), when(order.latest),
    order.breach_chance === 1 ? "already late" : percent(order.breach_chance),
  ]);
  const headings = ["Order", "Stage", "Promised", "Now expected by", "#Chance of being late"];
  showTable("at-risk", headings, orders, "No open order is likely to break its promise.");
}

function showUnmatched({ events, latest }) {
  byId("unmatched-count").textContent = events ? `${count(events)} in all. They count once their order comes.` : "None.";
  showTable("unmatched", ["Order", "Event", "At"], latest.map((e) => [e.order_id, e.event, when(e.at)]));
}

function showForm(fields) {
  const all = { ...fields, placed_at: "now", on_time: "the model's target" };
  for (const [name, known] of Object.entries(all)) {
    const choices = Array.isArray(known) ? known : [];
    const input = make("input", { name, autocomplete: "off", placeholder: choices.length ? "any" : known });
    const list = make("datalist", { id: `choices-${name}` }, ...choices.map((value) => make("option", { value })));
    input.setAttribute("list", list.id);
    byId(MAIN_FIELDS.includes(name) ? "main-fields" : "more-fields").append(make("label", {}, name, input, list));
  }
}

function showQuote(quote) {
  const range = quote.earliest === quote.latest ? when(quote.latest) : `${when(quote.earliest)} to ${when(quote.latest)}`;
  byId("promise").textContent = `Arrives ${range}`;
  const chance = quote.chance === null ? "" : `, with a ${percent(quote.chance)} chance of arriving in time`;
  const unseen = Object.entries(quote.unrecognised).map(([name, value]) => ` The model has never seen the ${name} ${value}.`);
  byId("terms").textContent = `Most likely ${when(quote.likely)}${chance}. Order by ${when(quote.order_by)}.${unseen.join("")}`;
  const tallest = Math.max(...quote.distribution.map((step) => step.chance));
  const every = Math.ceil(quote.distribution.length / MOST_LABELS);
  const bars = quote.distribution.map(({ by, chance }, number) => {
    const className = by > quote.latest ? "late" : by >= quote.earliest ? "inside" : "";
    const label = (text) => make("span", {}, number % every ? "" : text);
    const bar = make("i", { style: `height: ${1 + (CHART_PIXELS * chance) / tallest}px` });
    const name = clock(by) || day(by, { weekday: "short", day: "numeric" });
    return make("div", { className, title: `${when(by)}: ${percent(chance, 1)}` }, label(percent(chance)), bar, label(name));
  });
  byId("distribution").replaceChildren(...bars);
  const parts = quote.reasons.filter((part) => Math.abs(part.amount) >= 0.05);
  const signed = (amount, row) => (row && amount > 0 ? "+" : "") + amount.toFixed(1);
  const reasons = parts.map((part, row) => [part.reason, signed(part.amount, row)]);
  showTable("reasons", ["Why this date", `#In ${quote.unit}s`], reasons);
}

async function refresh() {
  try {
    const { warnings, models, eta, unmatched } = await ask("v1/status");
    byId("unlock").hidden = true;
    showWarnings(warnings);
    showTable("models", ["Seat", "Version", "Model"], models.map((m) => [m.seat, m.version, m.about]));
    showUnmatched(unmatched);
    byId("parcels").hidden = !eta;
    if (!eta) return;
    showRecord(eta);
    showTrouble(eta);
    if (!byId("more-fields").hasChildNodes()) showForm(eta.fields);
  } catch (error) {
    showWarnings([error.message]);
  }
}

byId("order").addEventListener("submit", async (event) => {
  event.preventDefault();
  const filled = [...new FormData(event.target)].filter(([, value]) => value.trim());
  try {
    showQuote(await ask("v1/eta/explain", Object.fromEntries(filled)));
    [byId("answer").hidden, byId("refusal").hidden] = [false, true];
  } catch (error) {
    byId("refusal").textContent = error.message;
    [byId("answer").hidden, byId("refusal").hidden] = [true, false];
  }
});

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  key = byId("key").value.trim();
  refresh();
});

refresh();
setInterval(refresh, REFRESH_MILLISECONDS);
