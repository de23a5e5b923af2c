// What the API's codes mean. A code that is missing here is shown as it is.
import { t } from "./language.js";

/** @type {Record<string, [label: string, tone: Tone]>} */
export const STATES = {
  // An engine's state and health
  up: [t("up"), "good"],
  draining: [t("draining"), "warn"],
  drained: [t("drained"), "plain"],
  down: [t("down"), "bad"],
  unreachable: [t("unreachable"), "bad"],
  failing: [t("failing"), "bad"],
  refused_key: [t("refuses the key"), "bad"],
  unchecked: [t("not checked yet"), "plain"],
  // An open turn
  waiting: [t("waiting"), "warn"],
  reading: [t("reading"), "plain"],
  thinking: [t("thinking"), "thinking"],
  answering: [t("answering"), "good"],
  judging: [t("judging"), "plain"],
  // A turn that has ended, or a batch
  ok: [t("ok"), "good"],
  cancelled: [t("cancelled"), "plain"],
  rejected: [t("rejected"), "warn"],
  blocked: [t("blocked"), "bad"],
  failed: [t("failed"), "bad"],
  in_progress: [t("in progress"), "thinking"],
  completed: [t("completed"), "good"],
  // A key
  active: [t("active"), "good"],
  expired: [t("expired"), "plain"],
  revoked: [t("revoked"), "plain"],
  no_profile: [t("no profile"), "bad"],
  read_only: [t("read-only"), "plain"],
};

/** @type {Record<string, string>} */
export const THOUGHT_ENDS = {
  none: t("No thought"),
  natural: t("Ended by itself"),
  ceiling: t("Closed at its ceiling"),
  busy: t("Closed as others waited"),
  loop: t("Closed as it looped"),
  unfinished: t("Unfinished"),
  settled: t("Closed as its answer settled"),
};

/** @type {Record<string, string>} */
export const LEG_ENDS = {
  finished: t("Finished"),
  cut: t("Cut by the engine's own limit"),
  ceiling: t("The thought reached its ceiling"),
  busy: t("The thought reached its grant while others waited"),
  loop: t("The thought looped"),
  answer_limit: t("The answer reached its limit"),
  no_answer: t("The model stopped with no answer"),
  malformed: t("The output was malformed"),
  rejected: t("A guard rejected the output"),
  blocked: t("A guard blocked the output"),
  context_full: t("The context was full"),
  preempted: t("A more urgent turn took the slot"),
  refused: t("The engine refused it"),
  failed: t("The engine failed"),
  cancelled: t("Cancelled"),
  paused: t("Paused for a trial"),
  trial: t("Asked for its answer so far"),
};

/** @type {Record<string, string>} */
export const WAIT_CAUSES = {
  slot: t("No slot was free"),
  user_limit: t("The user's own limits.concurrent"),
  team_limit: t("The team's limits.concurrent"),
  engine_down: t("The engine was down"),
  engine_drained: t("The engine was drained"),
  retry: t("A pause after a failed leg"),
  upload: t("The client was still sending its request"),
  slow_reader: t("The client was slow to read"),
};

/** The same, of a turn that still waits. @type {Record<string, string>} */
export const WAITING_FOR = {
  slot: t("for a free slot"),
  user_limit: t("at the user's limits.concurrent"),
  team_limit: t("at the team's limits.concurrent"),
  engine_down: t("for an engine that is down"),
  engine_drained: t("for an engine that is drained"),
  retry: t("to try again after a failure"),
  upload: t("for the rest of its request"),
  slow_reader: t("for its client to read"),
};

/** @type {Record<string, string>} */
export const CEILING_REASONS = {
  profile: t("set by the profile"),
  context: t("set by the engine's context"),
  client: t("set by the client"),
};

/** @type {Record<string, string>} */
export const ERRORS = {
  invalid_request: t("The request was not valid"),
  context_length_exceeded: t("The prompt was too long"),
  invalid_api_key: t("The key was not valid"),
  route_denied: t("The profile lacks the route"),
  tool_denied: t("A required tool was not granted"),
  not_found: t("What it named was not found"),
  model_not_found: t("The model is unknown, or not the user's"),
  method_not_allowed: t("The method was not allowed"),
  cancelled_by_operator: t("The operator cancelled it"),
  body_too_large: t("The request was too large"),
  rate_limit: t("The limit on requests was reached"),
  token_limit: t("The limit on tokens was reached"),
  queue_full: t("The queue was full"),
  storage_limit: t("The limit on files was reached"),
  engine_failed: t("The engine failed"),
  engine_refused_key: t("The engine refused the gateway's key"),
  unknown_upstream: t("The engine does not know the model"),
  no_answer: t("The model gave no usable answer"),
  output_rejected: t("A guard rejected the output"),
  judge_failed: t("The judge gave no verdict"),
  engine_unavailable: t("No engine was available"),
  store_unavailable: t("The store was down"),
  shutting_down: t("The gateway was stopping"),
  queue_timeout: t("It waited too long"),
  internal_error: t("A fault in the gateway"),
};

/** @type {Record<string, string>} */
export const PERIODS = {
  "1h": t("Last hour"),
  "24h": t("Last 24 hours"),
  "7d": t("Last 7 days"),
  "30d": t("Last 30 days"),
};
