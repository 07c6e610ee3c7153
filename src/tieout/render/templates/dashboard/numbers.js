// Spelling a chart's numbers and times, and choosing its scale. A time is in seconds since 1970.
const DAY = 86400;
const TICK_STEPS = [1, 2, 5, 10];
const MOST_TICK_GAPS = 4;
const LARGE_NUMBER = 1e5;
const HUGE_NUMBER = 1e15;
const TINY_NUMBER = 1e-4;
const MOST_DIGITS = 15;
const DIGITS_OF_A_VALUE = 4;

const secondsOf = (time) => Math.floor(Date.parse(time) / 1000);
const dayOf = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);
const clockOf = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 16);
const momentOf = (seconds) => (seconds % DAY ? `${dayOf(seconds)} ${clockOf(seconds)}` : dayOf(seconds));

// A tick is short, and has as many digits as tell it from its neighbours. A value that is a count is whole.
function spell(number, unit, isTick = false) {
  const shown = unit === "%" ? number * 100 : number;
  const size = Math.abs(shown);
  const options = { maximumSignificantDigits: isTick || Number.isInteger(shown) ? MOST_DIGITS : DIGITS_OF_A_VALUE };
  if (size >= HUGE_NUMBER || (size && size < TINY_NUMBER)) options.notation = "scientific";
  else if (isTick && size >= LARGE_NUMBER) options.notation = "compact";
  return shown.toLocaleString("en", options) + unit;
}

// The ticks of an axis, and the height of a number on it, from 0 to 1.
function linearScale(least, most, unit) {
  if (least === most) {
    const margin = Math.abs(least) / 10;
    [least, most] = margin ? [least - margin, unit === "%" ? most : most + margin] : [0, 1];
  }
  const rough = (most - least) / MOST_TICK_GAPS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * TICK_STEPS.find((multiple) => multiple * power >= rough);
  const first = Math.ceil(least / step);
  const candidates = Array.from({ length: MOST_TICK_GAPS + 1 }, (_, n) => (first + n) * step + 0);
  return { ticks: candidates.filter((tick) => tick <= most), height: (number) => (number - least) / (most - least) };
}

// A factor of a hundred would flatten the band of a linear scale.
function factorScale(least, most, unit) {
  const [low, high] = [Math.log10(least), Math.log10(most)];
  if (!(least > 0 && high - low > 1)) return linearScale(least, most, unit);
  const powers = linearScale(low, high, "").ticks.filter(Number.isInteger);
  return { ticks: powers.map((power) => 10 ** power), height: (number) => (Math.log10(number) - low) / (high - low) };
}
