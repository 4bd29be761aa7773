// Users' values reach the page only through make(), as text and never as markup.
const LABELS = {
  vendor_id: "Vendor", product_id: "Product", kitchen_id: "Kitchen", customer_id: "Customer",
  dest_postcode: "Postcode", placed_at: "Ordered at", dispatched_at: "Leaves at", on_time: "On-time target",
  restock_days: "Days until restocked", item_count: "Number of items", sku_count: "Different products",
  rx_count: "Prescription items", otc_count: "Over-the-counter items", weight_g: "Weight in grams",
  distance_km: "Distance in km", payment_type: "Payment",
};
const WORDS = { dest: "destination", lat: "latitude", lon: "longitude" };
const TONES = {
  bad: ["late", "lost", "returned", "failed", "quiet", "high"],
  warning: ["at risk", "no news", "retrying", "medium"],
  good: ["on track", "on time", "delivered", "sent", "coming", "low"],
};

const byId = (id) => document.getElementById(id);
const percent = (share, digits = 0) => (share === null ? "–" : `${(100 * share).toFixed(digits)}%`);
const count = (number) => Math.round(number).toLocaleString("en-GB");
const minutes = (number) => (number === null ? "–" : `${count(number)} min`);
const words = (name) => name.replaceAll("_", " ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const labelOf = (name) => LABELS[name] ?? capitalised(name.split("_").map((word) => WORDS[word] ?? word).join(" "));

// Times are shown as the service gives them, in the business's zone and not the browser's.
function when(text) {
  if (!text) return "–";
  const parts = { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" };
  const day = new Date(text.slice(0, 10)).toLocaleDateString("en-GB", parts).replace(",", "");
  return `${day} ${text.slice(11, 16)}`.trim();
}
const span = ({ earliest, latest }) => (earliest === latest ? when(latest) : `${when(earliest)} to ${when(latest)}`);

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const say = (text, className = "") => make("p", { className }, text);
const badge = (state) => make("span", { className: `badge ${Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? ""}` }, state);
const figure = (value, label, detail, tone = "", tag = "div") =>
  make(tag, { className: `figure ${tone}` }, make("b", {}, value), label, make("small", {}, detail));
// The service draws charts, from dates and numbers alone.
const chart = (innerHTML) => make("div", { innerHTML });

// A heading that starts with "#" is a column of numbers.
function table(headings, rows) {
  const cells = (tag) => (text, column) => make(tag, { className: headings[column].startsWith("#") ? "number" : "" }, text);
  const head = make("tr", {}, ...headings.map((text) => text.replace("#", "")).map(cells("th")));
  return make("table", {}, make("thead", {}, head), ...rows.map((row) => make("tr", {}, ...row.map(cells("td")))));
}

function reasonsTable({ reasons, unit }) {
  const signed = (amount, row) => (row && amount > 0 ? "+" : "") + amount.toFixed(1);
  const parts = reasons.filter((part) => Math.abs(part.amount) >= 0.05);
  return table(["Why this date", `#${capitalised(unit)}s`], parts.map((part, row) => [capitalised(part.reason), signed(part.amount, row)]));
}

// What has not changed is left alone, so that a refresh takes nobody's focus or selection.
function show(place, ...nodes) {
  const fresh = make("div", {}, ...nodes);
  if (fresh.innerHTML !== place.innerHTML) place.replaceChildren(...fresh.childNodes);
}

function showNotice(place, text) {
  Object.assign(place, { textContent: text ?? "", hidden: !text });
}
