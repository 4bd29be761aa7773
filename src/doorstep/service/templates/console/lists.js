const PAGE_ROWS = 20;
const TYPING_MILLISECONDS = 200;
const CELLS = {
  order: (id) => make("a", { href: `#order/${encodeURIComponent(id)}` }, id),
  state: badge, word: words, time: when, share: percent, count, minutes, text: String, prose: String,
};

class List {
  constructor(section) {
    this.section = section;
    this.name = section.dataset.name;
    this.tools = section.querySelector("form");
    this.headings = [...section.querySelectorAll("th")];
    this.offset = 0;
    this.tools.addEventListener("submit", (event) => event.preventDefault());
    this.tools.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.load(0), TYPING_MILLISECONDS);
    });
    section.addEventListener("click", ({ target }) => {
      const { step, download } = target.dataset;
      if (step) this.load(this.offset + step * PAGE_ROWS);
      if (download) this.download(download);
      if (target.matches("th button")) this.sortBy(target.parentNode.dataset.key);
    });
  }

  sortBy(key) {
    const sort = this.tools.elements.sort;
    sort.value = sort.value === key ? `-${key}` : key;
    this.load(0);
  }

  narrowTo(states) {
    this.tools.reset();
    this.tools.elements.states.value = states;
    this.section.querySelector("h2").focus({ preventScroll: true });
    this.section.scrollIntoView();
    this.load(0);
  }

  async fetch(asker, more) {
    const { sort, ...view } = Object.fromEntries(new FormData(this.tools));
    const query = new URLSearchParams({ ...view, sort: sort.replace("-", ""), descending: sort.startsWith("-"), ...more });
    const problem = this.section.querySelector("[role=alert]");
    try {
      const answer = await ask(asker, `v1/console/lists/${this.name}?${query}`, { isFile: more.download });
      showNotice(problem, null);
      return answer;
    } catch (error) {
      showNotice(problem, error.message);
    }
  }

  async load(offset = this.offset) {
    const found = await this.fetch(this, { offset, limit: PAGE_ROWS });
    if (!found) return;
    if (offset && !found.rows.length) return this.load(0);
    const { section, headings } = this;
    const { search, sort } = this.tools.elements;
    const last = offset + found.rows.length;
    this.offset = offset;
    show(section.querySelector("tbody"), ...found.rows.map((row) => make("tr", {}, ...headings.map((heading) => cell(heading, row)))));
    for (const heading of headings) {
      heading.ariaSort = { [heading.dataset.key]: "ascending", [`-${heading.dataset.key}`]: "descending" }[sort.value] ?? null;
    }
    const none = search.value ? "Nothing matches that search." : section.dataset.none;
    show(section.querySelector("[role=status]"), found.total ? `${count(offset + 1)} to ${count(last)} of ${count(found.total)}` : none);
    const [previous, next] = section.querySelectorAll("[data-step]");
    [previous.disabled, next.disabled] = [!offset, last >= found.total];
    section.classList.toggle("empty", !found.total);
    section.classList.toggle("short", found.total <= PAGE_ROWS);
    section.classList.toggle("narrowed", Boolean(search.value || sort.value) || document.activeElement === search);
  }

  async download(ending) {
    const file = await this.fetch(`${this.name} file`, { download: ending });
    if (!file) return;
    const link = make("a", { href: URL.createObjectURL(file), download: `${this.name}.${ending}` });
    link.click();
    URL.revokeObjectURL(link.href);
  }
}

function cell(heading, row) {
  const { key, kind } = heading.dataset;
  const node = make("td", { className: `${heading.className} ${kind}` }, row[key] === null || row[key] === "" ? "–" : CELLS[kind](row[key]));
  node.dataset.label = heading.textContent;
  return node;
}

const lists = Object.fromEntries([...document.querySelectorAll(".list")].map((section) => [section.dataset.name, new List(section)]));
