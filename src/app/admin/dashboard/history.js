// Requests, errors, tokens and waits over time.
import { barChart, colour } from "./charts.js";
import { h } from "./dom.js";
import { compact, day, duration, minute, percent } from "./format.js";
import { count, t } from "./language.js";
import { card, legend } from "./parts.js";

const HOUR_MS = 60 * 60 * 1000;

/** @typedef {[label: string, colour: string, value: (step: Api.Step) => number]} Series */
/** @typedef {{steps: Api.Step[], labels: string[], titles: string[]}} TimeAxis */

/** @param {Api.Step[]} steps @param {string} zone Where the gateway's days begin */
export function historyCards(steps, zone) {
  /** @param {(step: Api.Step) => number} value */
  const sum = (value) => steps.reduce((total, step) => total + value(step), 0);
  const requests = sum((step) => step.requests);
  const errors = sum((step) => step.errors);
  const tokens = sum((step) => step.prompt_tokens + step.thinking_tokens + step.answer_tokens);
  const meanWait = sum((step) => step.mean_wait_ms * step.requests) / (requests || 1);
  const longestWait = Math.max(0, ...steps.map((step) => step.max_wait_ms));

  const axis = timeAxis(steps, zone);
  const waits = t("{mean} mean, {longest} longest",
    { mean: duration(meanWait), longest: duration(longestWait) });

  return [
    h("div.pairs", { key: "history" },
      historyCard(t("Requests"), count(requests), axis, [
        [t("Requests"), "accent", (step) => step.requests],
      ]),
      historyCard(t("Tokens"), count(tokens), axis, [
        [t("Prompt"), "plain", (step) => step.prompt_tokens],
        [t("Thinking"), "thinking", (step) => step.thinking_tokens],
        [t("Answer"), "good", (step) => step.answer_tokens],
      ]),
      historyCard(t("Waits"), waits, axis, [
        [t("Mean"), "amber", (step) => step.mean_wait_ms],
        [t("Longest"), "amber-pale", (step) => step.max_wait_ms],
      ], { stacked: false, word: duration, tick: duration }),
      historyCard(t("Errors"), `${count(errors)} (${percent(errors, requests)})`, axis, [
        [t("Rejected, blocked or failed"), "bad", (step) => step.errors],
      ])),
    h("p.foot", {}, t("Days and times in these charts are those of {zone}.", { zone })),
  ];
}

/** @param {Api.Step[]} steps @param {string} zone @returns {TimeAxis} */
function timeAxis(steps, zone) {
  const starts = steps.map((step) => step.start);
  const stepMs = Date.parse(starts[1]) - Date.parse(starts[0]);
  const days = starts.map((start) => day(start, zone));
  const times = starts.map((start) => minute(start, zone));
  const areWholeDays = stepMs >= 23 * HOUR_MS; // One is that short when the clocks go forward.
  return {
    steps,
    labels: stepMs * steps.length > 48 * HOUR_MS ? days : times,
    titles: areWholeDays
      ? days
      : days.map((day, at) => t("{day}, {time}", { day, time: times[at] })),
  };
}

/**
 * @param {string} title
 * @param {string} total
 * @param {TimeAxis} axis
 * @param {Series[]} series
 * @param {{stacked?: boolean, word?: typeof count, tick?: typeof count}} [options]
 */
function historyCard(title, total, axis, series, options = {}) {
  const { stacked = true, word = count, tick = compact } = options;
  const data = {
    labels: axis.labels,
    datasets: series.map(([label, name, value]) => ({
      label,
      data: axis.steps.map(value),
      backgroundColor: colour(name),
      stack: stacked ? "all" : label,
      grouped: false,
    })),
  };
  /** @type {[string, string][]} */
  const marks = series.map(([label, name]) => [label, name]);
  return card(title, series[0][0] !== title && legend(...marks), h("p.total", {}, total),
    barChart(t("{title} over time: {total}", { title, total }), data, {
      x: { ticks: { maxRotation: 0, maxTicksLimit: 6, autoSkipPadding: 16 } },
      tick,
      tooltip: {
        title: ([{ dataIndex }]) => axis.titles[dataIndex],
        label: ({ dataset, parsed }) => `${dataset.label}: ${word(parsed.y)}`,
      },
    }));
}
