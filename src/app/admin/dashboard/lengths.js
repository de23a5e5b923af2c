// One user's thinking lengths, against their grant and ceiling.
import { ceilingLabel, ceilingParagraph } from "./ceilings.js";
import { barChart, colour } from "./charts.js";
import { h } from "./dom.js";
import { compact } from "./format.js";
import { count, prose, t } from "./language.js";
import { card, empty, legend } from "./parts.js";

const BINS_PER_DOUBLING = 2;
const ROUND_LENGTHS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((ten) => [ten, 2 * ten, 5 * ten]);

/** @typedef {[label: string, colour: string, tokens: number]} Limit */

/** @param {Api.Thinking} thinking @param {Api.User} user */
export function lengthsCard(thinking, { thoughts, at_ceiling }) {
  const { bins, ceilings } = thinking;
  const title = t("Thinking lengths");
  if (!bins.length) {
    return card(title, null, empty(t("No thoughts in this period"),
      prose("Their requests did not think. The profile's `thinking.mode` decides that.")));
  }
  const limits = limitsOf(thinking);
  /** @type {[string, string][]} */
  const marks = limits.map(([label, name]) => [label, `dashed.${name}`]);
  const total = t("{thoughts} thought(s), {at_ceiling} at the ceiling", { thoughts, at_ceiling });
  const n = at_ceiling - ceilings.reduce((sum, each) => sum + each.at_ceiling, 0);

  return card(title, legend([t("Thoughts"), "thinking"], [t("At the ceiling"), "amber"], ...marks),
    h("p.total", {}, total),
    ceilings.map(ceilingParagraph),
    n > 0 && h("p.muted", {}, t("{n} of them reached a ceiling under earlier settings.", { n })),
    histogram(t("Histogram of {total}", { total }), bins, limits));
}

/** Where no thought was cut, only the profile's limit is known. @param {Api.Thinking} thinking */
function limitsOf({ grant, ceiling: max, ceilings }) {
  /** @type {Limit[]} */
  const limits = grant ? [[t("Grant {grant}", { grant }), "text", grant]] : [];
  for (const each of ceilings) {
    const label = t("Ceiling {ceiling}", { ceiling: ceilingLabel(each) });
    if (!limits.some(([drawn]) => drawn === label)) limits.push([label, "bad", each.tokens]);
  }
  if (max && !ceilings.length) limits.push([`thinking.max ${count(max)}`, "bad", max]);
  return limits;
}

/**
 * Where a length falls on an axis that gives each bin one unit, and keeps that pace past them.
 * @param {Api.Bin[]} bins
 * @param {number} tokens
 */
function place(bins, tokens) {
  const at = bins.findLastIndex((bin) => bin.from <= tokens);
  if (at < 0) return BINS_PER_DOUBLING * Math.log2(tokens / bins[0].from);
  const { from, to } = bins[at];
  if (tokens >= to) return at + 1 + BINS_PER_DOUBLING * Math.log2(tokens / to);
  return at + (tokens - from) / (to - from);
}

/** @param {string} description @param {Api.Bin[]} bins @param {Limit[]} limits */
function histogram(description, bins, limits) {
  const places = limits.map(([, , tokens]) => place(bins, tokens));
  const min = Math.floor(Math.min(0, ...places)) - 1;
  const max = Math.ceil(Math.max(bins.length, ...places)) + 1;
  const tallest = Math.max(...bins.map((bin) => bin.thoughts));
  const ticks = ROUND_LENGTHS.map((tokens) => ({ value: place(bins, tokens), tokens }))
    .filter(({ value }) => min <= value && value <= max);

  /** @param {string} label @param {string} name @param {(bin: Api.Bin) => number} value */
  const bars = (label, name, value) => ({
    label,
    backgroundColor: colour(name),
    // The empty bar at the end gives a lone bin its width.
    data: [...bins.map(value), 0].map((y, at) => ({ x: at + 0.5, y })),
    order: 1,
  });
  const lines = limits.map(([label, name], at) => ({
    type: /** @type {const} */ ("line"),
    label,
    stack: label,
    data: [0, tallest].map((y) => ({ x: places[at], y })),
    borderColor: colour(name),
    borderDash: [5, 4],
    borderDashOffset: 4 * at, // Both show where they meet.
    borderWidth: 2,
    pointRadius: 0,
    pointHoverRadius: 0,
  }));
  const datasets = [
    bars(t("Thoughts"), "thinking", (bin) => bin.thoughts - bin.at_ceiling),
    bars(t("At the ceiling"), "amber", (bin) => bin.at_ceiling),
    ...lines,
  ];

  return barChart(description, { datasets }, {
    x: {
      type: "linear",
      offset: false,
      min,
      max,
      title: { display: true, text: t("Tokens in a thought") },
      afterBuildTicks: (/** @type {{ticks: object[]}} */ axis) => {
        axis.ticks = ticks.map(({ value }) => ({ value }));
      },
      ticks: {
        maxRotation: 0,
        callback: (/** @type {number} */ _, /** @type {number} */ at) => compact(ticks[at].tokens),
      },
    },
    tick: count,
    tooltip: {
      title([{ dataset, dataIndex }]) {
        const bin = dataset.type !== "line" && bins[dataIndex];
        return bin ? t("{from} to {to} tokens", { from: bin.from, to: bin.to - 1 }) : "";
      },
      label: ({ dataset, parsed }) =>
        dataset.type === "line" ? `${dataset.label}` : `${dataset.label}: ${count(parsed.y)}`,
    },
  });
}
