// Turning a table's packed measures and a finding's trend into charts, with each finding marked where its rows are.
const TITLES = {
  whole_rate: "share of whole numbers",
  tenths_rate: "share with one decimal at most",
  non_finite_rate: "NaN rate",
  non_finite_count: "NaN count",
  filler_rate: "share of words like N/A",
  lower_case_rate: "share with lower case",
  upper_case_rate: "share with capitals",
  value_share: "share of the rows",
  segment_scale: "size against its usual",
};
// These metrics of findings have no chart of their own, so they are marked on the nearest one.
const CHARTED_AS = {
  geometric_mean: "mean",
  standard_deviation: "mean",
  null_count: "null_rate",
  non_finite_count: "non_finite_rate",
};
const TREND_EXTENTS = { segment: "in this segment", segment_range: "in this segment", past: "by day, as the past is now" };

const plainMetric = (metric) => metric.replace(/^batch_/, "");
const titleOf = (metric) => TITLES[metric] ?? plainMetric(metric).replace(/^segment_/, "").replaceAll("_", " ");
const unitOf = (metric) => (metric === "segment_scale" ? "×" : /_(rate|ratio|share)$/.test(metric) ? "%" : "");

function unscaled([exponent, multiples]) {
  return multiples.map((n) => n && (exponent < 0 ? n / 10 ** -exponent : n * 10 ** exponent));
}

function chartOf({ series, column, metric, steps, strays, ...lines }) {
  const [values, lows, highs] = [lines.value, lines.low, lines.high].map(unscaled);
  let at = 0;
  const points = steps
    .map((step, n) => ({ at: (at += step), value: values[n], low: lows[n], high: highs[n], isStray: strays.includes(n) }))
    .filter((point) => point.value !== null);
  const extent = series === "batch" ? "per batch" : "of the whole table";
  return { series, column, metric, title: titleOf(metric), extent, unit: unitOf(metric), points, marks: [] };
}

// An unchanged table saves no reading, so its last one stood until its last check.
function hold(charts, seenAt, isHealthy) {
  const ofTable = charts.filter((chart) => chart.series === "table");
  const newest = Math.max(...ofTable.map((chart) => chart.points.at(-1).at));
  for (const chart of ofTable) {
    const last = chart.points.at(-1);
    const stillStands = seenAt && last.at === newest && !(last.isStray && isHealthy);
    chart.heldUntil = stillStands ? Math.max(last.at, secondsOf(seenAt)) : last.at;
  }
}

function findingMark(found, at) {
  const date = found.period?.replace("T", " ").replace("Z", "") ?? dayOf(at);
  return { at, date, tone: found.tone, symbol: "▼", label: `${found.type}, ${date}` };
}

// A day's batch is drawn at its day. Any other reading is drawn at the time of its run.
function timeOn(chart, found) {
  const ranAt = secondsOf(found.at);
  if (chart.series === "table" || !found.period) return ranAt;
  const isOfThatRun = found.type !== "history_changed" && chart.points.some((point) => point.at === ranAt);
  return isOfThatRun ? ranAt : secondsOf(found.period);
}

// A finding does not say whether it is about a batch or the whole table, so a stray point at its time decides.
function chartsOfFinding(charts, found) {
  const metric = plainMetric(CHARTED_AS[found.metric] ?? found.metric);
  const named = charts.filter((chart) => chart.column === found.column && plainMetric(chart.metric) === metric);
  if (found.type === "history_changed") {
    const ofRows = charts.filter((chart) => chart.metric === "batch_row_count");
    return [...new Set([...named, ...ofRows])].filter((chart) => chart.series === "batch" && found.period);
  }
  const straying = named.filter((chart) => chart.points.some((one) => one.isStray && one.at === timeOn(chart, found)));
  return straying.length ? straying : named;
}

function chartsOfTable({ measures, marks, approvals, seen_at }, isHealthy) {
  const charts = measures.map(chartOf).filter((chart) => chart.points.length);
  hold(charts, seen_at, isHealthy);
  const add = (chart, mark) => {
    const isKnown = chart.marks.some(({ at, symbol }) => at === mark.at && symbol === mark.symbol);
    if (!isKnown && mark.at >= chart.points[0].at) chart.marks.push(mark);
  };
  for (const found of marks) {
    for (const chart of chartsOfFinding(charts, found)) add(chart, findingMark(found, timeOn(chart, found)));
  }
  for (const approval of approvals) {
    const at = secondsOf(approval.at);
    for (const chart of charts.filter(({ column }) => [null, column].includes(approval.column))) {
      add(chart, { at, tone: "good", symbol: "◆", label: `accepted, ${momentOf(at)}` });
    }
  }
  return charts;
}

function chartOfTrend(found) {
  const { of, metric, fault_at, points } = found.trend;
  // A segment's band is that of the faulty batch, so no earlier batch is held against it.
  const isStray = (at, value, low, high) => at >= fault_at && (value < (low ?? value) || value > (high ?? value));
  return {
    title: titleOf(metric),
    extent: TREND_EXTENTS[of],
    unit: unitOf(metric),
    bandName: of === "segment_range" ? "earlier" : "expected",
    isOfThePast: of === "past",
    points: points.map(([at, value, low, high]) => ({ at, value, low, high, isStray: isStray(at, value, low, high) })),
    marks: [findingMark(found, fault_at)],
  };
}

// The chart that stands beside a finding, if it has one.
function ownChart(charts, found) {
  if (found.trend) return chartOfTrend(found);
  const chart = chartsOfFinding(charts, found).find(hasALine);
  const at = chart && timeOn(chart, found);
  return chart && at >= chart.points[0].at ? { ...chart, marks: [findingMark(found, at)] } : null;
}

function hasALine({ points, heldUntil }) {
  return points.length > 1 || heldUntil > points[0].at;
}
