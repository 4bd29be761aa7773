const PER_DAY = { day: 1, hour: 24, minute: 1440 };

// A rate is shown as short of its target once chance is an unlikely cause. One miss never is.
const toneOf = (rate, target, judged) => (judged && target - rate - 1 / judged > 2 * Math.sqrt((target * (1 - target)) / judged) ? "bad" : "");

function showDeliveries(eta) {
  const told = eta.record.filter((arm) => arm.arm !== "shadow");
  const total = (value) => told.reduce((sum, arm) => sum + value(arm), 0);
  const judged = total((arm) => arm.judged);
  const onTime = judged ? total((arm) => arm.judged * arm.on_time) / judged : null;
  const length = (days) => (days * PER_DAY[eta.unit]).toFixed(1);
  const open = Object.values(eta.states).reduce((sum, number) => sum + number);
  const tile = (states, label, detail, tone) => {
    const number = states ? eta.states[states] : open;
    return Object.assign(figure(count(number), label, detail, number ? tone : "", "button"), { onclick: () => lists.orders.narrowTo(states) });
  };
  show(
    byId("eta-figures"),
    figure(percent(onTime, 1), "on time", `target ${percent(eta.target, 1)}`, toneOf(onTime, eta.target, judged)),
    tile("late", "already late", "past the promised date", "bad"),
    tile("at risk", "at risk", "more likely late than not", "warning"),
    eta.states["no news"] && tile("no news", "with no news", "their carrier is silent", "warning"),
    tile("", "open orders", "on their way", ""),
    figure(judged ? length(total((arm) => arm.judged * arm.promise_days) / judged) : "–", `${eta.unit}s promised`, "on average"),
  );
  show(byId("rates"), judged && chart(eta.chart));
  const ended = total((arm) => arm.ended_otherwise);
  const basis = `Promises that fell due in the last ${eta.record_days} days: ${count(judged)}${ended ? `, and ${count(ended)} cancelled, lost or returned` : ""}.`;
  show(byId("as-of"), `As of ${when(eta.as_of)}. ${judged ? basis : "The on-time rate shows once your shop's orders are on record and have fallen due."}`);
  const arms = eta.record.map((arm) => [arm.arm, count(arm.judged), percent(arm.on_time, 1), length(arm.promise_days)]);
  show(byId("arms"), arms.length > 1 && table(["Model", "#Promises", "#On time", `#${capitalised(eta.unit)}s promised`], arms));
}

function showKitchens(prep) {
  const { judged, on_time, target, door_judged, door_on_time, door_target } = prep;
  const lately = (number) => `${count(number)} orders in ${prep.record_days} days`;
  show(
    byId("prep-figures"),
    figure(percent(on_time, 1), `ready within ${prep.within} min of the quote, or sooner`, `target ${percent(target)}; ${lately(judged)}`, toneOf(on_time, target, judged)),
    figure(judged ? `${prep.mean_error.toFixed(1)} min` : "–", "from the quote", "on average, either way"),
    door_judged && figure(percent(door_on_time, 1), "at the door on time", `target ${percent(door_target)}; ${lately(door_judged)}`, toneOf(door_on_time, door_target, door_judged)),
    figure(count(prep.waiting), "in the kitchen", "not yet marked ready"),
  );
}

function showDispatches({ judged, failed, expected, caught, waiting, record_days }) {
  const share = (part, whole) => (whole ? part / whole : null);
  show(
    byId("risk-figures"),
    figure(percent(share(failed, judged), 1), "failed", `of ${count(judged)} dispatches since training, in the last ${record_days} days`, toneOf(1 - failed / judged, 1 - expected / judged, judged)),
    figure(percent(share(expected, judged), 1), "expected to fail", "by the chances that the model gave them"),
    figure(percent(share(caught, failed)), "of failures caught", "by the riskiest fifth; a blind pick catches 20%"),
    figure(count(waiting), "yet to leave", "listed below, the riskiest first"),
  );
}

function showStatus({ warnings, models, unmatched, eta, prep, risk }) {
  showNotice(byId("strays"), unmatched ? `${count(unmatched)} unmatched` : null);
  show(byId("warnings"), ...warnings.map((line) => say(capitalised(line.replace(/^eta: /, "")), "notice warning")));
  show(byId("models"), table(["Model", "Version"], models.map((model) => [`${model.seat}: ${model.about}`, model.version])));
  if (eta) showDeliveries(eta);
  if (prep) showKitchens(prep);
  if (risk) showDispatches(risk);
}
