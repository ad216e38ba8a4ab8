// Draws a bar chart with axes. Positions are percentages, so it fits any width and its text keeps
// its size.

import { h, svg } from "../base/dom.js";
import { percent, table } from "./parts.js";

/**
 * @typedef {object} Chart
 * @property {string} summary A description for screen readers.
 * @property {string} across What the horizontal axis measures.
 * @property {{name: string, colour: string}[]} series
 * @property {{label: string, values: (number | null)[]}[]} bars Each has one value for each series.
 * @property {boolean} isStacked If false, each series is drawn over the one before.
 * @property {{at: number, label: string}[]} ticks `at` counts bars from the left edge.
 * @property {(value: number) => string} format
 * @property {number[]} [steps] Distances between grid lines to prefer, in rising order.
 */

const GRID_LINES = 4;

/** @param {Chart} chart */
export function barChart(chart) {
  const { bars, series, format } = chart;
  const tops = bars.map(({ values }) => topsOf(values, chart.isStacked));
  const highest = Math.max(1, ...tops.flat());
  const step = stepFor(highest, chart.steps ?? []);
  const lines = Math.ceil(highest / step);
  const share = (/** @type {number} */ value) => value / (lines * step);

  const grid = Array.from({ length: lines + 1 }, (_, line) => {
    const y = percent(1 - line / lines);
    const label = svg("text.value", { x: -8, y }, line === 0 ? "0" : format(line * step));
    return svg("g", {}, svg("line", { x1: 0, x2: "100%", y1: y, y2: y }), label);
  });
  const ticks = chart.ticks.map(({ at, label }) => {
    const x = percent(at / bars.length);
    const line = svg("line", { x1: x, x2: x, y1: "100%", y2: "103%" });
    return svg("g", {}, line, svg("text.tick", { x, y: "100%", dy: 20 }, label));
  });
  const columns = bars.map(({ label, values }, at) => {
    const place = { x: percent((at + 0.1) / bars.length), width: percent(0.8 / bars.length) };
    const parts = series.map(({ colour }, layer) => {
      const [y, height] = [1 - share(tops[at]?.[layer] ?? 0), share(values[layer] ?? 0)];
      return svg(`rect.${colour}`, { ...place, y: percent(y), height: percent(height) });
    });
    const readings = series.map(({ name }, layer) => `${name}: ${format(values[layer] ?? 0)}`);
    return svg("g.bar", {}, svg("title", {}, [label, ...readings].join("\n")), parts);
  });

  const picture = { role: "img", "aria-label": chart.summary };
  const layers = [grid, ticks, columns].map((layer) => svg("g", {}, layer));
  const legend = series.map(({ name, colour }) => h(`span.key.${colour}`, {}, name));
  return h(
    "figure.chart",
    {},
    h("div.plot", {}, svg("svg", picture, layers)),
    h("figcaption", {}, legend, h("span.across", {}, chart.across)),
    asTable(chart),
  );
}

/** @param {Chart} chart */
function asTable({ bars, series, across, format, summary }) {
  const rows = bars
    .filter(({ values }) => values.some(Boolean))
    .map(({ label, values }) => ({
      key: label,
      cells: [label, ...values.map((value) => (value === null ? "–" : format(value)))],
    }));
  const columns = [across, ...series.map(({ name }) => `${name}.number`)];
  const content = [h("p", {}, summary), rows.length > 0 && table(columns, rows)];
  return h("details", {}, h("summary", {}, "As a table"), h("div.content", {}, content));
}

/**
 * @param {(number | null)[]} values
 * @param {boolean} isStacked
 */
function topsOf(values, isStacked) {
  let sum = 0;
  return values.map((value) => {
    sum = (isStacked ? sum : 0) + (value ?? 0);
    return sum;
  });
}

/**
 * @param {number} highest
 * @param {number[]} preferred
 */
function stepFor(highest, preferred) {
  const least = Math.max(1, highest / GRID_LINES);
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const round = [1, 2, 5].map((factor) => factor * magnitude);
  return [...preferred, ...round].find((step) => step >= least) ?? 10 * magnitude;
}
