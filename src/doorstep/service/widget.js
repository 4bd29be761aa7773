// Delivery dates on a shop's own page. docs/storefront.md lists the script tag's attributes.
// Every value reaches the page as text, never as markup.
(() => {
  const NAMES = ["postcode", "button", "arrives", "range", "within", "fallback"];
  const WORDS = {
    en: ["Postcode", "Check", "Arrives {}.", "{} to {}", "Order within {}", "Delivery dates are not available just now."],
    de: ["Postleitzahl", "Prüfen", "Lieferung {}.", "{} bis {}", "Bestellung innerhalb von {}", "Liefertermine sind gerade nicht verfügbar."],
    es: ["Código postal", "Consultar", "Entrega: {}.", "{} a {}", "Haz tu pedido en {}", "Las fechas de entrega no están disponibles ahora."],
    fr: ["Code postal", "Vérifier", "Livraison {}.", "du {} au {}", "Commandez dans les {}", "Les dates de livraison sont momentanément indisponibles."],
    it: ["CAP", "Verifica", "Consegna {}.", "da {} a {}", "Ordina entro {}", "Le date di consegna non sono al momento disponibili."],
    nl: ["Postcode", "Controleer", "Bezorging {}.", "{} t/m {}", "Bestel binnen {}", "Bezorgdata zijn nu niet beschikbaar."],
    pt: ["Código postal", "Consultar", "Entrega: {}.", "{} a {}", "Peça em até {}", "As datas de entrega não estão disponíveis agora."],
  };
  const MINUTE = 60_000;
  const PATIENCE = 4000;
  const STORED = "doorstep-postcode";

  const script = document.currentScript;
  const given = script.dataset;
  const language = script.closest("[lang]")?.lang.replace("_", "-") || navigator.language;
  const locale = language === "en" && navigator.language.startsWith("en") ? navigator.language : language;
  const words = WORDS[language.slice(0, 2).toLowerCase()] ?? WORDS.en;

  // An abbreviation at the end of a sentence keeps one full stop.
  const say = (name, ...values) =>
    (given[name] ?? words[NAMES.indexOf(name)]).replaceAll("{}", () => values.shift()).replace("..", ".");

  function make(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  // Dates and times are shown as the service gives them, in the shop's zone and not the browser's.
  function shown(text, parts) {
    const moment = new Date(`${text.slice(0, 10)}T${text.slice(11, 16) || "00:00"}Z`);
    return moment.toLocaleString(locale, { ...parts, timeZone: "UTC" }).replace(",", "");
  }

  function dates({ earliest, latest }) {
    const shares = (length) => earliest.slice(0, length) === latest.slice(0, length);
    const time = latest.length > 10 ? { hour: "numeric", minute: "2-digit" } : null;
    const whole = { weekday: "short", day: "numeric", month: "short", ...time };
    if (earliest === latest) return shown(latest, whole);
    if (time && shares(10)) return say("range", shown(earliest, whole), shown(latest, time));
    const dayComesFirst = new Intl.DateTimeFormat(locale, { day: "numeric", month: "short" })
      .formatToParts()[0].type === "day";
    const first = !time && shares(7) && dayComesFirst ? { weekday: "short", day: "numeric" } : whole;
    return say("range", shown(earliest, first), shown(latest, whole));
  }

  function countdown(quote) {
    const minutes = Math.floor((Date.parse(quote.order_by) - now()) / MINUTE);
    if (quote.latest.length > 10 || minutes < 1 || minutes >= 24 * 60) return "";
    const amount = (number, unit, unitDisplay) =>
      number ? number.toLocaleString(locale, { style: "unit", unit, unitDisplay }) : "";
    const left = `${amount(Math.floor(minutes / 60), "hour", "short")} ${amount(minutes % 60, "minute", "short")}`;
    return ` ${say("within", left.trim())}`;
  }

  const input = make("input", { type: "text", autocomplete: "postal-code", size: 10, maxLength: 20 });
  const button = make("button", { type: "button" }, say("button"));
  const output = make("div", { className: "doorstep-dates", role: "status" });
  // No form of its own, since it often sits inside the shop's.
  script.after(make("div", { className: "doorstep" }, make("label", {}, say("postcode"), " ", input), " ", button, output));

  let quotes = [];
  let asked = 0;
  let skew = 0;
  const now = () => Date.now() + skew;

  function show() {
    const isChoice = quotes.length > 1;
    const shared = isChoice && quotes.every((quote) => quote.order_by === quotes[0].order_by) && countdown(quotes[0]);
    const line = (quote) =>
      (isChoice ? `${quote.service}: ` : "") + say("arrives", dates(quote)) + (shared ? "" : countdown(quote));
    output.replaceChildren(...quotes.map((quote) => make("p", {}, line(quote))), shared || "");
  }

  async function fetched(postcode) {
    const lines = given.lines && JSON.parse(given.lines);
    const order = { product_id: given.product, ...JSON.parse(given.order ?? "{}"), dest_postcode: postcode, lines };
    const reply = await fetch(new URL(lines ? "v1/eta/cart" : "v1/eta/page", script.src), {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(given.key && { Authorization: `Bearer ${given.key}` }) },
      body: JSON.stringify(order),
      signal: AbortSignal.timeout(PATIENCE),
    });
    const answer = await reply.json();
    if (!reply.ok) throw new Error(answer.detail);
    if (answer.unrecognised.dest_postcode) throw new Error("no past order had a postcode like that");
    // The countdown runs on the service's clock, since a shopper's may be wrong.
    skew = Date.parse(reply.headers.get("Date")) - Date.now() || 0;
    return lines ? answer.options : [answer];
  }

  async function ask() {
    const [turn, postcode] = [++asked, input.value.trim()];
    const found = postcode ? await fetched(postcode).catch((error) => console.warn(`doorstep: ${error.message}`)) : [];
    if (turn !== asked) return;
    quotes = found ?? [];
    if (found) show();
    else output.replaceChildren(make("p", {}, say("fallback")));
  }

  // A browser may refuse storage.
  function stored(use) {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  }

  function submit() {
    stored((storage) => storage.setItem(STORED, input.value));
    ask();
  }

  button.addEventListener("click", submit);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    submit();
  });
  new MutationObserver(ask).observe(script, { attributes: true });
  setInterval(() => {
    if (quotes.some((quote) => Date.parse(quote.order_by) <= now())) ask();
    else if (quotes.length) show();
  }, MINUTE / 4);
  input.value = stored((storage) => storage.getItem(STORED)) ?? "";
  ask();
})();
