// Drawing one chart. Every place is a percentage and every colour a class, so it fits any width, theme or paper.
//
// A chart has a `title`, an `extent`, a `unit`, `points` and `marks`. A point has `at`, `value`, `low`, `high` and
// `isStray`. A mark has `at`, `tone`, `symbol` and `label`. With `heldUntil`, each value stands until the next.
const MARGIN_PERCENT = 3;
const MOST_DOTTED_POINTS = 20;
const ROOM_FOR_A_DATE_PERCENT = 42;
const NEAR_THE_EDGE_PERCENT = 14;
const ROOM_BESIDE_TICKS_CH = 1.5;

function frameOf(chart) {
  const times = [...chart.points, ...chart.marks].map((one) => one.at).concat(chart.heldUntil ?? []);
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const numbers = chart.points.flatMap((point) => [point.value, point.low, point.high]).filter((one) => one !== null);
  const scale = (chart.unit === "×" ? factorScale : linearScale)(Math.min(...numbers), Math.max(...numbers), chart.unit);
  const across = (at) => (end > start ? (at - start) / (end - start) : 0.5);
  return {
    start,
    end,
    ticks: scale.ticks,
    x: (at) => MARGIN_PERCENT + (100 - 2 * MARGIN_PERCENT) * across(at),
    y: (number) => 100 - 100 * scale.height(number),
  };
}

// Each point's band reaches halfway to its neighbours. One that is open on a side runs to the edge.
function bandOf({ points }, { x, y }) {
  const between = (one, other) => (one && other ? (x(one.at) + x(other.at)) / 2 : null);
  const boxes = points.map((point, n) => {
    if (point.low === null && point.high === null) return "";
    const left = between(points[n - 1], point) ?? x(point.at) - MARGIN_PERCENT;
    const right = between(point, points[n + 1]) ?? 100;
    const top = point.high === null ? 0 : y(point.high);
    const bottom = point.low === null ? 100 : y(point.low);
    return `M${left},${top}H${right}V${bottom}H${left}Z`;
  });
  return shape("path", { class: "band", d: boxes.join("") });
}

function lineOf({ points, heldUntil }, { x, y }) {
  const [first, ...rest] = points;
  const to = ({ at, value }) => (heldUntil ? `H${x(at)}V${y(value)}` : `L${x(at)},${y(value)}`);
  const hold = heldUntil ? `H${x(heldUntil)}` : "";
  return shape("path", { class: "line", d: `M${x(first.at)},${y(first.value)}${rest.map(to).join("")}${hold}` });
}

function dotsOf({ points, isOfThePast }, { x, y }) {
  const dot = (className, at, number, r) => shape("circle", { class: className, cx: `${x(at)}%`, cy: `${y(number)}%`, r });
  return points.flatMap(({ at, value, low, isStray }) => {
    if (!isStray) return points.length < MOST_DOTTED_POINTS ? [dot("point", at, value, 2)] : [];
    const before = isOfThePast ? [dot("was", at, low, 3.5)] : [];
    return [...before, dot("stray bad", at, value, 3.5)];
  });
}

function underTheAxis(place, text, className) {
  const isNearAnEdge = Math.min(place, 100 - place) < NEAR_THE_EDGE_PERCENT;
  const [x, anchor] = !isNearAnEdge ? [place, "middle"] : place < 50 ? [0, "start"] : [100, "end"];
  return shape("text", { class: className, x: `${x}%`, y: "100%", dy: 16, "text-anchor": anchor }, text);
}

// The newest finding has its date under it, and the ends of the axis give way to that.
function timesOf(dated, { start, end, x }) {
  const spellTime = dayOf(start) === dayOf(end) ? momentOf : dayOf;
  const hasRoom = (at) => !dated || Math.abs(x(at) - x(dated.at)) > ROOM_FOR_A_DATE_PERCENT;
  const ends = [...new Set([start, end])].filter(hasRoom).map((at) => underTheAxis(x(at), spellTime(at), "time"));
  if (!dated) return ends;
  const place = `${x(dated.at)}%`;
  const pointer = shape("line", { class: `pointer ${dated.tone}`, x1: place, x2: place, y1: 0, y2: "106%" });
  return [...ends, pointer, underTheAxis(x(dated.at), dated.date, `date ${dated.tone}`)];
}

function markOf({ at, tone, symbol, label }, { x }) {
  const place = { class: `mark ${tone}`, x: `${x(at)}%`, y: -6, "text-anchor": "middle" };
  return shape("text", place, symbol, shape("title", {}, label));
}

function readingOf({ at, value, low, high }, { unit, isOfThePast, bandName = "expected" }) {
  const told = `${momentOf(at)}: ${spell(value, unit)}`;
  if (low === null && high === null) return told;
  if (isOfThePast) return `${told}, was ${spell(low, unit)}`;
  if (low === null) return `${told}, ${bandName} up to ${spell(high, unit)}`;
  if (high === null) return `${told}, ${bandName} ${spell(low, unit)} or more`;
  return `${told}, ${bandName} ${[...new Set([low, high])].map((limit) => spell(limit, unit)).join(" to ")}`;
}

function figureOf(chart) {
  const frame = frameOf(chart);
  const labels = frame.ticks.map((tick) => spell(tick, chart.unit, true));
  const grid = frame.ticks.flatMap((tick, n) => {
    const y = `${frame.y(tick)}%`;
    const label = shape("text", { x: -5, y, dy: 4, "text-anchor": "end" }, labels[n]);
    return [shape("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }), label];
  });
  const nearest = (place) =>
    chart.points.reduce((best, one) => (Math.abs(frame.x(one.at) - place) <= Math.abs(frame.x(best.at) - place) ? one : best));
  const dated = chart.marks.filter((mark) => mark.date).sort((a, b) => b.at - a.at)[0];
  const atRest = readingOf(nearest(dated ? frame.x(dated.at) : 100), chart);
  const stretched = { viewBox: "0 0 100 100", preserveAspectRatio: "none", overflow: "visible" };
  const drawing = shape(
    "svg",
    { role: "img", "aria-label": `${chart.title} ${chart.extent}. ${atRest}` },
    ...grid,
    shape("svg", stretched, bandOf(chart, frame), lineOf(chart, frame)),
    ...timesOf(dated, frame),
    ...dotsOf(chart, frame),
    ...chart.marks.map((mark) => markOf(mark, frame)),
  );

  const readout = element("small", "readout muted", atRest);
  const plot = element("div", "plot", drawing);
  plot.style.paddingLeft = `${Math.max(0, ...labels.map((label) => label.length)) + ROOM_BESIDE_TICKS_CH}ch`;
  plot.onpointermove = ({ clientX }) => {
    const { left, width } = drawing.getBoundingClientRect();
    readout.textContent = readingOf(nearest((100 * (clientX - left)) / width), chart);
  };
  plot.onpointerleave = () => (readout.textContent = atRest);
  const title = element("span", "title", `${chart.title} `, element("span", "muted", chart.extent));
  return element("figure", "", element("figcaption", "", title, readout), plot);
}
