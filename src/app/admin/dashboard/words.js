// What the API's codes mean. A code that is missing here is shown as it is.

/** @type {Record<string, string>} */
export const THOUGHT_ENDS = {
  none: "No thought",
  natural: "Ended by itself",
  ceiling: "Closed at its ceiling",
  busy: "Closed as others waited",
  loop: "Closed as it looped",
  unfinished: "Unfinished",
  settled: "Closed as its answer settled",
};

/** @type {Record<string, string>} */
export const LEG_ENDS = {
  finished: "Finished",
  cut: "Cut by the engine's own limit",
  ceiling: "The thought reached its ceiling",
  busy: "The thought reached its grant while others waited",
  loop: "The thought looped",
  answer_limit: "The answer reached its limit",
  no_answer: "The model stopped with no answer",
  malformed: "The output was malformed",
  rejected: "A guard rejected the output",
  blocked: "A guard blocked the output",
  context_full: "The context was full",
  preempted: "A more urgent turn took the slot",
  refused: "The engine refused it",
  failed: "The engine failed",
  cancelled: "Cancelled",
  paused: "Paused for a trial",
  trial: "Asked for its answer so far",
};

/** @type {Record<string, Tone>} */
export const TONES = {
  up: "good",
  ok: "good",
  active: "good",
  completed: "good",
  "in progress": "thinking",
  answering: "good",
  thinking: "thinking",
  waiting: "warn",
  draining: "warn",
  rejected: "warn",
  blocked: "bad",
  down: "bad",
  failed: "bad",
};

/** @type {Record<string, string>} */
export const PERIODS = {
  "1h": "Last hour",
  "24h": "Last 24 hours",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
};
