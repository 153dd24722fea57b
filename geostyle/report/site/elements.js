// Building blocks of the pages. Text only ever becomes a text node, so users' text stays text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const address = (page, options = {}) => `#${page}?${new URLSearchParams(options)}`;
const go = (page, options) => { location.hash = address(page, options); };
const link = (text, page, options) => el("a", { href: address(page, options) }, text);
const note = (...text) => el("p", { class: "note" }, text);
const tag = (text, caution) => el("span", { class: caution ? "tag caution" : "tag" }, text);
const card = (title, ...content) => el("section", {}, title && el("h2", {}, title), content);
const columns = (cards, narrow) => el("div", { class: narrow ? "columns narrow" : "columns" }, cards);
const gallery = (pictures) =>
  el("div", { class: "gallery" }, pictures.map((src) => el("img", { src, alt: "", loading: "lazy" })));

const WEEK = 7 * 864e5;
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);
const dayText = (day) =>
  new Date(day).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const day = (iso) => (iso ? el("time", {}, dayText(iso)) : "");
const fixed = (number, digits) => (number == null ? "–" : number.toFixed(digits));
const percent = (share, digits = 1) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);

function table(rows, cells, empty) {
  if (!rows.length) return note(empty);
  const head = el("tr", {}, Object.keys(cells).map((name) => el("th", {}, name)));
  return el("table", {}, head, rows.map((row) => el("tr", {}, Object.values(cells).map((cell) => el("td", {}, cell(row))))));
}

function chooser(label, options, chosen, choose) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("select", { "aria-label": label, onchange: (event) => choose(event.target.value) }, items);
}

function downloadButton(rows) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  const onclick = () => {
    const text = rows().map((row) => row.map(cell).join(",")).join("\n");
    const href = URL.createObjectURL(new Blob([`\ufeff${text}\n`], { type: "text/csv" }));
    el("a", { href, download: "geostyle-trend.csv" }).click();
  };
  return el("button", { onclick }, "Download CSV");
}
