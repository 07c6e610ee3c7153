// The list of runs. A run opens to its errors, its findings and its tables.
const FIRST_RUNS = 15;
const MORE_RUNS = 200;

const runLog = unpack(byId("packed-runs"));

function linkTo(table, scope, text = table) {
  return Object.assign(element("a", "", text), { href: `#${new URLSearchParams({ table, in: scope })}` });
}

function verdictOf(run) {
  if (run.has_ended_in_error) return "Error";
  return run.passed ? "Passed" : "Failed";
}

function runWords(run) {
  const found = run.findings.flatMap((one) => [one.place, one.type, one.message]);
  return [run.started_at, run.command, verdictOf(run), run.run_id, ...run.errors, ...found].join(" ").toLowerCase();
}

function queryToCopy(sql) {
  const text = Object.assign(element("pre", "", sql), { tabIndex: 0 });
  return element("div", "to-copy", element("span", "muted", "Its rows"), text, button("copy", "Copy", null));
}

function runDetails(run, names) {
  const onThePage = new Set(tables.filter((one) => one.dataset.scope === run.scope).map((one) => one.dataset.table));
  const named = (table, text = table) => (onThePage.has(table) ? linkTo(table, run.scope, text) : element("span", "", text));
  const findings = run.findings.map((found) => {
    const tone = SEVERITY_TONES[found.severity];
    const badge = element("span", `badge ${tone}`, found.severity[0] + found.severity.slice(1).toLowerCase());
    const head = element("p", "", badge, " ", named(found.table, found.place), " ", element("code", "", found.type));
    const item = element("li", `finding ${tone}`, head, element("p", "message", found.message));
    if (found.sql) item.append(queryToCopy(found.sql));
    return item;
  });
  const unlisted = run.critical + run.warning + run.info - findings.length;
  return [
    ...run.errors.map((error) => element("p", "error bad", error)),
    element("ul", "", ...findings),
    element("p", "muted", unlisted > 0 ? `It had ${counted(unlisted, "finding")} that this list does not hold.` : ""),
    element("p", "run-tables", ...names.flatMap((name) => [named(name), " "])),
    element("small", "muted", `Run ${run.run_id} on ${run.scope}${run.against ? `, against ${run.against}` : ""}.`),
  ];
}

function runRow(run, names, isOpen) {
  const badge = element("span", `badge ${run.passed ? "good" : "bad"}`, verdictOf(run));
  const what = element("span", "", element("time", "", run.started_at.slice(0, 16).replace("T", " ")), " ", run.command);
  if (!byId("scope").hidden) what.append(" ", element("span", "muted", run.scope));
  const levels = ["critical", "warning"].filter((level) => run[level]);
  const counts = [...levels.map((level) => `${run[level].toLocaleString("en")} ${level}`), counted(names.length, "table")];
  const facts = element("small", "facts muted", ...counts.flatMap((count) => [" · ", element("span", "", count)]).slice(1));
  const row = element("details", "run", element("summary", "", badge, what, facts));
  row.dataset.run = run.run_id;
  if (isOpen) row.append(...runDetails(run, names));
  else row.addEventListener("toggle", () => row.append(...runDetails(run, names)), { once: true });
  row.open = isOpen;
  return row;
}

// Lists the runs that are wanted, at least as far down as the last that is to be open.
async function listRuns(isWanted, openIds) {
  const { runs, lists } = await runLog;
  const isOpen = (run) => openIds.includes(run.run_id);
  const wanted = runs.filter((run) => isOpen(run) || isWanted(run));
  const list = element("div", "");
  const more = button("more", "", () => extend(MORE_RUNS));
  function extend(count) {
    const next = wanted.slice(list.children.length, list.children.length + count);
    list.append(...next.map((run) => runRow(run, lists[run.tables], isOpen(run))));
    more.textContent = `Show more (${wanted.length - list.children.length} left)`;
    more.hidden = list.children.length === wanted.length;
  }
  extend(Math.max(FIRST_RUNS, wanted.findLastIndex(isOpen) + 1));
  byId("runs").replaceChildren(wanted.length ? list : element("p", "muted", "No run matches."), more);
}
