const REFRESH_MILLISECONDS = 30_000;
const RETRY_MILLISECONDS = 5000;
const tabs = [...document.querySelectorAll(".tabs a")];
let nextRefresh, answeredAt, forms;

// The address names the view, as in #health or #order/A1001.
function showView() {
  const [, wanted, id] = location.hash.match(/^#(\w+)(?:\/(.+))?/) ?? [];
  const served = tabs.filter((tab) => !tab.hidden).map((tab) => tab.hash.slice(1));
  const name = (wanted === "order" && id) || served.includes(wanted) ? wanted : served[0];
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  for (const view of document.querySelectorAll("[data-view]")) view.hidden = view.dataset.view !== name;
  for (const list of Object.values(lists)) if (!list.section.closest("[hidden]")) list.load();
  if (name === "order") loadOrder(new URLSearchParams(`id=${id}`).get("id"));
}

function showLock(isLocked) {
  byId("unlock").hidden = !isLocked;
  byId("console").hidden = byId("find").hidden = isLocked;
  byId("lock").hidden = !sessionStorage.getItem(KEY_ITEM);
}

function showStale(text) {
  showNotice(byId("stale"), text);
  document.body.classList.toggle("stale", Boolean(text));
}

function askForKey(refusal) {
  const why = refusal.includes("only for quotes") ? "That key is only for quotes. The console needs the API key." : "That is not this service's key.";
  byId("key-error").textContent = sessionStorage.getItem(KEY_ITEM) ? why : "";
  byId("key").ariaInvalid = sessionStorage.getItem(KEY_ITEM) && "true";
  sessionStorage.removeItem(KEY_ITEM);
  showStale(null);
  showLock(true);
  byId("key").select();
  byId("key").focus();
}

async function refresh() {
  clearTimeout(nextRefresh);
  try {
    const status = await ask(refresh, "v1/status");
    if (!status) return;
    if (!forms && (forms = await ask("forms", "v1/console/forms"))) {
      for (const [job, fields] of Object.entries(forms)) startTrial(document.querySelector(`[data-job=${job}]`), fields);
    }
    for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !status[part.dataset.needs];
    answeredAt = new Date().toLocaleTimeString("en-GB");
    showStale(null);
    showLock(false);
    showStatus(status);
    showView();
    nextRefresh = setTimeout(refresh, REFRESH_MILLISECONDS);
  } catch (error) {
    if (error instanceof Locked) {
      askForKey(error.message);
    } else {
      const figures = answeredAt ? ` These figures are stale: they are from ${answeredAt}.` : "";
      showStale(`${capitalised(error.message.replace(/\.?$/, "."))}${figures} Retrying…`);
      nextRefresh = setTimeout(refresh, RETRY_MILLISECONDS);
    }
  }
  byId("loading").hidden = true;
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
  event.target.reset();
  refresh();
};
byId("lock").onclick = () => {
  sessionStorage.removeItem(KEY_ITEM);
  location.reload();
};
byId("find").onsubmit = (event) => {
  event.preventDefault();
  location.hash = `order/${encodeURIComponent(event.target.elements.order.value.trim())}`;
};
addEventListener("hashchange", () => {
  showView();
  if (location.hash.startsWith("#order/")) byId("order").focus();
});
// A browser slows a hidden tab's timers, and stops them while the machine sleeps.
document.addEventListener("visibilitychange", () => document.hidden || !byId("unlock").hidden || refresh());
refresh();
