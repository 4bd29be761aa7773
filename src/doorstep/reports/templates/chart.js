// Arrow keys move between a chart's readings, and Tab leaves the chart from any of them.
addEventListener("keydown", event => {
  if (!event.target.matches(".reading")) return;
  const readings = [...event.target.closest(".plots").querySelectorAll(".reading")];
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (event.key === "Tab") readings.at(event.shiftKey ? 0 : -1).focus();
  if (step) {
    event.preventDefault();
    readings[readings.indexOf(event.target) + step]?.focus();
  }
});
