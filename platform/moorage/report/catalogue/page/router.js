// The address after `#` names the page and its search, so every view can be linked to.

// Each page, with the tab that it is under.
const PAGES = new Map([
  ["", [systemsPage, "#/"]],
  ["system", [systemPage, "#/"]],
  ["shared", [sharedPage, "#/shared"]],
  ["owners", [ownersPage, "#/owners"]],
  ["owner", [ownerPage, "#/owners"]],
]);
const view = document.getElementById("view");
const searchBox = document.getElementById("search");
const rowLinks = () => [...view.querySelectorAll("tbody th a")];

function route() {
  const [, page, name, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return { page, name, parameters: new URLSearchParams(query) };
}

// Each step of the history keeps its elements, so Back finds a page as it was left.
const visits = new Map();
let visit = {};

function drawn({ page, name, parameters }) {
  const [draw, tab] = PAGES.get(page) ?? [missingPage];
  const { title, content } = draw(name, parameters);
  return { id: history.state ?? Math.random(), title, tab, content: html("div", {}, content), scroll: 0 };
}

function show(next) {
  visit.scroll = scrollY;
  visit = next;
  visits.set(visit.id, visit);
  if (history.state !== visit.id) history.replaceState(visit.id, "");
  view.replaceChildren(visit.content);
  document.title = `${visit.title} · Fleet catalogue`;
  document.getElementById("announcement").textContent = visit.title;
  for (const one of document.querySelectorAll("nav a")) one.ariaCurrent = one.hash === visit.tab ? "page" : null;
  scrollTo(0, visit.scroll);
}

function followAddress() {
  searchBox.value = route().parameters.get("q") ?? "";
  show(visits.get(history.state) ?? drawn(route()));
}

function followSearch() {
  const hash = searchBox.value ? `#/?${new URLSearchParams({ q: searchBox.value })}` : "#/";
  // One step of history for a whole search, not one for each key.
  if (route().page) history.pushState(null, "", hash);
  else history.replaceState(history.state, "", hash);
  show(drawn(route()));
}

function followKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isSearching = event.target === searchBox;
  const links = rowLinks();
  const row = links.indexOf(event.target);
  if (event.key === "/" && !isSearching) {
    searchBox.focus();
    searchBox.select();
  } else if (event.key === "Enter" && isSearching && searchBox.value) links[0]?.click();
  else if (event.key === "ArrowDown" && (isSearching || row >= 0)) (links[row + 1] ?? view.querySelector(".more"))?.focus();
  else if (event.key === "ArrowUp" && row >= 0) (links[row - 1] ?? searchBox).focus();
  else return;
  event.preventDefault();
}

addEventListener("hashchange", () => {
  followAddress();
  (visit.opened ?? view).focus({ preventScroll: true });
});
view.addEventListener("click", (event) => (visit.opened = event.target.closest("a")));
history.scrollRestoration = "manual";
addEventListener("keydown", followKey);
searchBox.addEventListener("input", followSearch);
followAddress();
