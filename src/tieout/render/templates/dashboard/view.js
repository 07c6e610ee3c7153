// The view, which the URL's fragment holds: `q`, `status`, `scope`, each open `table` with its `in`, and each open `run`.
const CONTROLS = { q: byId("search"), status: byId("status"), scope: byId("scope") };
const MOST_OPENED_BY_A_SEARCH = 10;
const DAYS_BEFORE_THE_PAGE_IS_OLD = 2;

const approvals = [...document.querySelectorAll("#approval-list li")];
const columnsAskedFor = new Map();
const openedBySearch = new Set();
// The ids are kept here because the rows of the runs are made anew at each search.
let openRuns = [];

function writeUrl() {
  const view = new URLSearchParams(Object.entries(CONTROLS).filter(([, one]) => one.value).map(([name, one]) => [name, one.value]));
  for (const table of tables.filter((one) => one.open && !one.hidden)) {
    view.append("table", table.dataset.table);
    if (!CONTROLS.scope.hidden) view.append("in", table.dataset.scope);
  }
  for (const id of openRuns) view.append("run", id);
  history.replaceState(null, "", `#${view}`);
}

async function show(table) {
  table.open = true;
  await filled(table);
  narrow(table, columnsAskedFor.get(table) ?? []);
}

function filter() {
  const words = wordsOf(CONTROLS.q.value);
  const isInScope = (scope) => ["", scope].includes(CONTROLS.scope.value);
  const foundInside = [];
  for (const table of tables) {
    const match = matchOf(table, words);
    table.hidden = !(match && isInScope(table.dataset.scope) && ["", table.dataset.status].includes(CONTROLS.status.value));
    columnsAskedFor.set(table, match?.columns ?? []);
    if (table.open) narrow(table, columnsAskedFor.get(table));
    if (!table.hidden && !match.isByName) foundInside.push(table);
  }
  for (const approval of approvals) {
    approval.hidden = !(isInScope(approval.dataset.scope) && hasAll(`accepted ${approval.textContent.toLowerCase()}`, words));
  }
  byId("no-table").hidden = !tables.length || tables.some((table) => !table.hidden);
  byId("no-approval")?.toggleAttribute("hidden", approvals.some((approval) => !approval.hidden));
  const runsListed = listRuns((run) => isInScope(run.scope) && (!words.length || hasAll(runWords(run), words)), openRuns);
  return { foundInside, runsListed };
}

// A search opens the tables in which it found a column or a finding, and closes those that it had opened before.
function openFound(foundInside) {
  for (const table of openedBySearch) table.open = false;
  openedBySearch.clear();
  for (const table of foundInside.slice(0, MOST_OPENED_BY_A_SEARCH).filter((one) => !one.open)) {
    openedBySearch.add(table);
    show(table);
  }
}

function tablesNamedBy(view) {
  const scopes = view.getAll("in");
  const isMeant = (name, scope) => ({ dataset }) => dataset.table === name && (!scope || dataset.scope === scope);
  const found = view.getAll("table").map((name, n) => [name, tables.filter(isMeant(name, scopes[n]))]);
  const missing = found.filter(([, own]) => !own.length).map(([name]) => name);
  byId("missing").textContent = `This page has no table ${missing.join(", ")}. It may be older than the link.`;
  byId("missing").hidden = !missing.length;
  return found.flatMap(([, own]) => own);
}

async function readUrl() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const [name, control] of Object.entries(CONTROLS)) {
    control.value = view.get(name) ?? "";
    if (control.selectedIndex === -1) control.value = "";
  }
  openRuns = view.getAll("run");
  const named = tablesNamedBy(view);
  for (const table of tables) table.open = named.includes(table);
  const { foundInside, runsListed } = filter();
  if (!named.length) openFound(foundInside);
  // With no view asked for, the worst table is open.
  if (!view.size && tables.length && tables[0].dataset.status !== "healthy") show(tables[0]);
  if (view.has("column")) for (const table of named) columnsAskedFor.set(table, view.getAll("column"));

  await Promise.all([...named.map(show), runsListed]);
  const target = named[0] ?? document.querySelector(".run[open]");
  if (target && target !== tables.find((table) => !table.hidden)) target.scrollIntoView();
  else if (target) scrollTo(0, 0);
}

function onToggle({ target }) {
  if (target.matches(".table[open]")) show(target);
}

function goTo(heading) {
  heading.scrollIntoView();
  heading.focus();
}

function onClick({ target }) {
  const row = target.closest("summary")?.parentElement;
  if (target.matches(".copy")) copy(target);
  if (target.dataset.goesTo) goTo(byId(target.dataset.goesTo));
  if (!row?.matches(".table, .run")) return;
  openedBySearch.delete(row);
  // The row has not yet toggled while its click is handled.
  setTimeout(() => {
    openRuns = [...document.querySelectorAll(".run[open]")].map((run) => run.dataset.run);
    writeUrl();
  });
}

function onFilter() {
  openFound(filter().foundInside);
  writeUrl();
}

function tellTheAgeOfThePage() {
  const days = Math.floor((Date.now() / 1000 - secondsOf(document.querySelector("header").dataset.writtenAt)) / DAY);
  byId("page-age").firstChild.textContent = `This page was written ${days} days ago.`;
  byId("page-age").hidden = days < DAYS_BEFORE_THE_PAGE_IS_OLD;
}

document.addEventListener("toggle", onToggle, true);
document.addEventListener("click", onClick);
CONTROLS.q.addEventListener("input", onFilter);
CONTROLS.status.addEventListener("change", onFilter);
CONTROLS.scope.addEventListener("change", onFilter);
addEventListener("hashchange", readUrl);
tellTheAgeOfThePage();
readUrl();
