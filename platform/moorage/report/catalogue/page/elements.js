// Builds the page's elements. A string always becomes a text node, so no one's text is read as markup.

const PAGE_SIZE = 100;
const FEW = 12;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const cores = (millicores) => number(millicores / 1000, millicores < 100_000 ? 2 : 0);

function bytes(size) {
  const units = ["MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.max(Math.floor(Math.log2(size) / 10), 2), units.length + 1);
  return size ? `${number(size / 1024 ** power, 1)} ${units[power - 2]}` : "0";
}

const address = (page, name) => `#/${page}/${encodeURIComponent(name)}`;
const link = (page, name, attributes = {}) => html("a", { href: address(page, name), ...attributes }, name);
// A line may break after each dot or slash, so that it need not break inside a word.
const breakable = (text) => text.split(/(?<=[./:@])/).map((piece) => [piece, html("wbr")]);
const outsideLink = (place) => html("a", { href: `https://${place}` }, breakable(place));
// Backticks mark code, unless they are in a value that the message quotes.
const withCode = (text) =>
  text.split(/((?<!\w)'[^']*'|`[^`]+`)/).map((piece, index) => (index % 2 && piece[0] === "`" ? html("code", {}, piece.slice(1, -1)) : piece));
const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
const soft = (text) => html("span", { class: "soft" }, text);
const small = (...text) => html("small", {}, text);
const empty = (text) => html("p", { class: "card" }, text);
const heading = (title, ...lead) => [html("h1", {}, title), html("p", { class: "lead" }, lead)];
const section = (title, ...content) => html("section", { "aria-label": title }, html("h2", {}, title), content);

function figures(pairs) {
  const figure = ([name, value]) => html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "figures" }, pairs.map(figure));
}

function meter(share) {
  const fill = html("div");
  fill.style.width = `${share * 100}%`;
  return html("div", { class: "meter", "aria-hidden": "true" }, fill);
}

// The first few, and a button for the rest.
function few(items, draw) {
  const row = html("div", { class: "row" }, items.slice(0, FEW).map(draw));
  if (items.length > FEW) {
    const more = row.appendChild(html("button", { type: "button" }, `${number(items.length - FEW)} more`));
    more.addEventListener("click", () => {
      more.replaceWith(...items.slice(FEW).map(draw));
      row.children[FEW].focus();
    });
  }
  return row;
}

// Each column is {title, label, cell, class, sort}. Rows come a page at a time, which keeps a large fleet quick.
function table(label, columns, items, style = null) {
  const body = html("tbody");
  const more = html("button", { type: "button", class: "more" });
  const cell = (item) => (column, index) =>
    html(index ? "td" : "th", { class: column.class, scope: index ? null : "row", "data-label": column.label }, column.cell(item));
  const showPage = () => {
    const rows = items.slice(body.rows.length, body.rows.length + PAGE_SIZE).map((item) => html("tr", {}, columns.map(cell(item))));
    body.append(...rows);
    more.hidden = body.rows.length === items.length;
    more.textContent = `Show more (${number(items.length - body.rows.length)} left)`;
    return rows;
  };
  more.addEventListener("click", () => showPage()[0].querySelector("a")?.focus());
  showPage();
  const titles = columns.map((one) => html("th", { scope: "col", class: one.class, "aria-sort": one.sort }, one.title));
  const whole = html("table", { class: style, "aria-label": label }, html("thead", {}, html("tr", {}, titles)), body);
  return [html("div", { class: "card" }, whole), more];
}
