async function loadOrder(id) {
  const place = byId("order");
  if (place.dataset.id !== id) show(place, say("Looking…", "soft"));
  place.dataset.id = id;
  try {
    const order = await ask(place, `v1/console/order?${new URLSearchParams({ order_id: id })}`);
    if (order) show(place, ...described(order));
  } catch (error) {
    show(place, make("p", { className: "notice bad", role: "alert" }, error.message));
  }
}

function described(order) {
  const { promise, estimate, fields, lanes = [], reasons = [] } = order;
  const card = (title, ...parts) => make("div", { className: "card" }, make("h3", {}, title), ...parts);
  const about = Object.entries(fields).map(([name, value]) => `${labelOf(name)}: ${value}`);
  const slow = (lane) => say(`${capitalised(lane.name)} is running at ${percent(lane.pace)} of its usual pace.`, "notice warning");
  return [
    make("h2", {}, `Order ${order.order_id} `, badge(estimate?.state ?? order.status)),
    say([...about, ...(order.erased ? ["Its personal data have been erased"] : [])].join(" · "), "soft"),
    make("div", { className: "figures" }, ...promised(promise), ...(estimate ? expected(estimate) : []), ...order.dispatches.map(risky)),
    estimate?.state === "no news" && say("Its carrier's events have stopped coming, so it may have arrived.", "notice warning"),
    ...(estimate ? lanes.map(slow) : []),
    make("div", { className: "cards" }, card("What happened", timeline(order)), reasons.length && card("The promise", reasonsTable(order))),
  ];
}

function promised(promise) {
  return [
    promise?.latest && figure(when(promise.latest), "promised", `the customer was told ${span(promise)}`),
    promise?.prep && figure(minutes(promise.prep.prep_quote), "quoted for the kitchen", promise.prep.door_promise && `at the door in ${minutes(promise.prep.door_promise)}`),
  ];
}

function expected({ state, promised, likely, latest, breach_chance, lost_chance }) {
  if (state === "no news") return [];
  return [
    figure(when(latest), "now expected by", `most likely ${when(likely)}`),
    promised && state !== "late" && figure(percent(breach_chance), "chance of being late", "", state === "at risk" ? "warning" : ""),
    figure(lost_chance < 0.01 ? "under 1%" : percent(lost_chance), "chance that it is lost", "", lost_chance > 0.5 ? "bad" : ""),
  ];
}

const risky = ({ chance_of_failure, reasons, action }) =>
  figure(percent(chance_of_failure), "chance that delivery fails", [reasons, action && `action: ${action}`].filter(Boolean).join("; "));

function timeline({ placed_at, events, notices }) {
  const aside = (text) => (text ? ` (${text})` : "");
  const entries = [
    ...(placed_at ? [[placed_at, "Ordered"]] : []),
    ...events.map((e) => [e.at, capitalised(words(e.event)) + aside(e.parcel) + aside(e.action)]),
    ...notices.map((n) => [n.at, `Notice: ${words(n.notice)}${aside(n.latest && `by ${when(n.latest)}`)}`]),
  ];
  entries.sort(([first], [second]) => new Date(first) - new Date(second));
  return table(["When", "What"], entries.map(([at, what]) => [when(at), what]));
}
