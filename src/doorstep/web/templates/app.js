const one = (selector, within = document) => within.querySelector(selector);

// A file is sent as it is, and the answer says where to go next or why not.
const drop = one(".drop");
async function send(files) {
  const [file] = files, bar = one("progress", drop), { to, root, limit } = drop.dataset;
  const refuse = (why) => { one(".error", drop).textContent = why; };
  if (!file || !bar.hidden) return;
  if (files.length > 1) return refuse("One file at a time. Zip several exports of one kind together.");
  if (file.size > limit * 1e6) return refuse(`${file.name} is past the limit of ${limit} MB. Zip it, or export less.`);
  refuse("");
  bar.hidden = false;
  try {
    const answer = await fetch(`${to}?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    if (answer.ok) location.assign(root + await answer.text());
    else refuse(answer.status === 422 ? await answer.text() : `The file was refused (${answer.status} ${answer.statusText}).`);
  } catch {
    refuse("The file could not be sent. Is doorstep's window still open?");
  }
  bar.hidden = true;
  one("input", drop).value = "";
}
if (drop) {
  one("input", drop).onchange = (event) => send(event.target.files);
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", name === "dragover");
      if (name === "drop") send(event.dataTransfer.files);
    });
  }
}

addEventListener("change", ({ target }) => {
  const samples = target.selectedOptions?.[0].dataset.samples;
  if (samples !== undefined) one(".samples", target.parentNode).textContent = samples;
});

addEventListener("submit", (event) => {
  const button = event.submitter;
  if (button?.ariaDisabled) return event.preventDefault();
  if (button?.dataset.busy) Object.assign(button, { textContent: button.dataset.busy, ariaDisabled: true });
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

const zone = one("[name='calendar.timezone']");
if (zone && !zone.value) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone?.selectedIndex < 0) zone.selectedIndex = 0;

one("[aria-invalid]")?.focus();

// The bar moves in place, and the page is loaded again when the run reaches another stage.
const progress = one("#progress");
let isLeaving = false;
addEventListener("beforeunload", () => { isLeaving = true; });
async function watch() {
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
    if (answer.status >= 500) throw new Error(answer.statusText);
    const fresh = one("#progress", new DOMParser().parseFromString(await answer.text(), "text/html"));
    if (isLeaving) return;  // or the reload would cancel what the user just pressed
    if (fresh?.dataset.stage !== progress.dataset.stage) return location.reload();
    if (!one("progress", fresh).isEqualNode(one("progress", progress))) {
      one("progress", progress).replaceWith(one("progress", fresh));
    }
    one(".notice", progress).hidden = true;
  } catch {
    one(".notice", progress).hidden = false;
  }
  setTimeout(watch, 1000);
}
if (progress) setTimeout(watch, 1000);
