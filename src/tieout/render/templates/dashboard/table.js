// Filling a table when it is opened: its findings' charts, its earlier findings, and a section for each column.
const KEY = "The band is the expected range. ▼ marks a finding, and ◆ an approval.";

const tables = [...document.querySelectorAll(".table")];
const indexes = new Map(tables.map((table) => [table, JSON.parse(table.dataset.index)]));
const fillings = new Map();

const hasFinding = (chart) => chart.marks.some((mark) => mark.date) || chart.points.some((point) => point.isStray);
const hasMoved = ({ points }) => points.some((point) => point.value !== points[0].value);

// A measure that never moved, or that has one reading, is named with its value instead of drawn.
function sectionOf(column, type, charts) {
  const isDrawn = (chart) => hasALine(chart) && (hasMoved(chart) || hasFinding(chart));
  const drawn = charts.filter(isDrawn).sort((a, b) => hasFinding(b) - hasFinding(a));
  const steady = Map.groupBy(charts.filter((chart) => !isDrawn(chart)), (chart) => chart.extent);
  const tell = (chart) => `${chart.title} ${spell(chart.points[0].value, chart.unit)}`;
  const named = [...steady].map(([extent, own]) => `Steady ${extent}: ${own.map(tell).join(", ")}.`);
  const section = element(
    "section",
    "column",
    element("h4", "", element("span", "name", column ?? "Rows"), " ", element("span", "muted", type ?? "")),
    element("div", "charts", ...drawn.map(figureOf)),
    element("small", "steady muted", charts.length ? named.join(" ") : "No readings in these days."),
  );
  if (column !== null) section.dataset.column = column;
  return section;
}

function sectionsOf(table, history, charts) {
  const types = new Map(history.types);
  const listed = indexes.get(table).columns.map(([name]) => name);
  // The columns with a finding come first, the newest finding's at the top.
  const columns = new Set([...history.marks.map((mark) => mark.column), null, ...listed]);
  return [...columns].flatMap((column) => {
    const own = charts.filter((chart) => chart.column === column);
    return own.length || types.has(column) ? [sectionOf(column, types.get(column), own)] : [];
  });
}

function drawOwnChart(holder, charts) {
  const chart = ownChart(charts, JSON.parse(holder.dataset.chart));
  if (chart) holder.replaceChildren(figureOf(chart));
}

async function fill(table) {
  const history = await unpack(table.querySelector("script"));
  const charts = chartsOfTable(history, table.dataset.status === "healthy");
  for (const holder of table.querySelectorAll(".own-chart")) drawOwnChart(holder, charts);

  const holder = table.querySelector(".history");
  holder.innerHTML = history.earlier;
  for (const earlier of holder.querySelectorAll("details")) {
    earlier.addEventListener("toggle", () => drawOwnChart(earlier.querySelector(".own-chart"), charts), { once: true });
  }
  table.querySelectorAll(".long").forEach(fold);
  const sections = sectionsOf(table, history, charts);
  if (!sections.length) return;
  const everyColumn = button("more every-column", "Show every column", () => narrow(table, []));
  everyColumn.hidden = true;
  holder.append(element("h3", "", "Measures"), element("small", "key muted", KEY), ...sections, everyColumn);
}

function filled(table) {
  if (!fillings.has(table)) fillings.set(table, fill(table));
  return fillings.get(table);
}

// Shows only these columns' sections, or all if none of them has one.
function narrow(table, columns) {
  const sections = [...table.querySelectorAll(".column")];
  const wanted = sections.filter((section) => columns.includes(section.dataset.column));
  for (const section of sections) section.hidden = wanted.length > 0 && !wanted.includes(section);
  table.querySelector(".every-column")?.toggleAttribute("hidden", !wanted.length);
}
