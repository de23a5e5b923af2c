// Requests, errors, tokens and waits over time.
import { barChart, colour } from "./charts.js";
import { h } from "./dom.js";
import { compact, day, duration, minute, percent } from "./format.js";
import { count } from "./language.js";
import { card, legend } from "./parts.js";

const DAY_MS = 24 * 60 * 60 * 1000;

/** @typedef {[label: string, colour: string, value: (step: Api.Step) => number]} Series */

/** @param {Api.Step[]} steps */
export function historyCards(steps) {
  /** @param {(step: Api.Step) => number} value */
  const sum = (value) => steps.reduce((total, step) => total + value(step), 0);
  const requests = sum((step) => step.requests);
  const errors = sum((step) => step.errors);
  const tokens = sum((step) => step.prompt_tokens + step.thinking_tokens + step.answer_tokens);
  const meanWait = sum((step) => step.mean_wait_ms * step.requests) / (requests || 1);
  const longestWait = Math.max(0, ...steps.map((step) => step.max_wait_ms));

  return h("div.pairs", { key: "history" },
    historyCard("Requests", count(requests), steps, count, [
      ["Requests", "accent", (step) => step.requests],
    ]),
    historyCard("Tokens", compact(tokens), steps, compact, [
      ["Prompt", "plain", (step) => step.prompt_tokens],
      ["Thinking", "thinking", (step) => step.thinking_tokens],
      ["Answer", "good", (step) => step.answer_tokens],
    ]),
    historyCard("Waits", `${duration(meanWait)} mean, ${duration(longestWait)} longest`, steps,
      duration, [
        ["Mean", "amber", (step) => step.mean_wait_ms],
        ["Longest", "amber-pale", (step) => step.max_wait_ms],
      ], { stacked: false }),
    historyCard("Errors", `${count(errors)} (${percent(errors, requests)})`, steps, count, [
      ["Rejected, blocked or failed", "bad", (step) => step.errors],
    ]));
}

/**
 * @param {string} title
 * @param {string} total
 * @param {Api.Step[]} steps
 * @param {(value: number) => string} word
 * @param {Series[]} series
 */
function historyCard(title, total, steps, word, series, { stacked = true } = {}) {
  const long = steps.length > 0 && Date.now() - Date.parse(steps[0].start) > 2 * DAY_MS;
  const data = {
    labels: steps.map(({ start }) => (long ? day(start) : minute(start))),
    datasets: series.map(([label, name, value]) => ({
      label,
      data: steps.map(value),
      backgroundColor: colour(name),
      stack: stacked ? "all" : label,
      grouped: false,
    })),
  };
  /** @type {[string, string][]} */
  const marks = series.map(([label, name]) => [label, name]);
  return card(title, series[0][0] !== title && legend(...marks), h("p.total", {}, total),
    barChart(`${title} over time: ${total}`, data, {
      x: { ticks: { maxRotation: 0, maxTicksLimit: 6, autoSkipPadding: 16 } },
      tick: word,
      tooltip: {
        title: ([{ dataIndex: at }]) => `${day(steps[at].start)}, ${minute(steps[at].start)}`,
        label: ({ dataset, parsed }) => `${dataset.label}: ${word(parsed.y)}`,
      },
    }));
}
