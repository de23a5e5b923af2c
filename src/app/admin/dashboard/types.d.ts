declare const Chart: typeof import("chart.js").Chart;
type ChartConfig = import("chart.js").ChartConfiguration<"bar" | "line">;

/** The description of an element, which `draw` makes real. */
type Shape = { tag: string; props: Props; children: (Shape | string)[] };
type Props = Record<string, unknown>;
type Content = Shape | string | false | null | undefined | Content[];

type Column<Row> = {
  name: string;
  kind?: "number" | "wide" | "quota" | "action";
  cell: (row: Row) => Content;
};
type Tone = "good" | "warn" | "bad" | "thinking" | "plain";

type Visit = {
  params: Record<string, string | undefined>;
  gateway: Api.Gateway;
  /** Reads from the API, and rejects once the operator has gone elsewhere. */
  get: <Reply>(path: string, query?: Visit["params"]) => Promise<Reply>;
};
type View = { tab: string; refreshMs?: number; load: (visit: Visit) => Promise<Content> };

/** What the page reads of the schemas in docs/admin-api.yaml. */
declare namespace Api {
  type Gateway = {
    version: string;
    read_only: boolean;
    stores_text: boolean;
    profiles: string[];
    teams: string[];
    timezone: string;
  };
  type Now = {
    running: number;
    waiting: number;
    matching: number;
    engines: Engine[];
    gateways: Peer[];
    turns: Turn[];
  };
  type Peer = {
    id: string;
    host: string;
    is_this: boolean;
    age_ms: number;
    running: number;
    waiting: number;
  };
  type Owner = { user: string; end_user: string | null; team: string | null };
  type Engine = {
    name: string;
    kind: string | null;
    state: "up" | "down" | "draining" | "drained";
    health: "up" | "unreachable" | "failing" | "refused_key" | "unchecked";
    problem: string | null;
    slots: number;
    trusted_slots: number;
    busy: number;
    busy_elsewhere: number;
  };
  type Turn = Owner & Tokens & {
    id: string;
    gateway: string;
    arrived: string;
    path: string;
    client: string | null;
    model: string;
    priority: string;
    state: string;
    engine: string | null;
    age_ms: number;
    waited_ms: number;
    place: number | null;
    wait_cause: string | null;
    silent_ms: number | null;
    grant: number;
    ceiling: number;
    ceiling_reason: string | null;
    legs: number;
  };
  type Tokens = { prompt_tokens: number; thinking_tokens: number; answer_tokens: number };
  type Totals = Tokens & {
    requests: number;
    errors: number;
    mean_wait_ms: number;
    max_wait_ms: number;
  };
  type Step = Totals & { start: string };
  type User = Owner & Totals & {
    profile: string;
    thoughts: number;
    at_ceiling: number;
    observed: number;
    ceilings: Ceiling[];
  };
  type Team = Totals & {
    team: string;
    users: number;
    tokens_today: number;
    tokens_per_day: number | null;
    tokens_this_month: number;
    tokens_per_month: number | null;
  };
  type Ceiling = {
    profile: string;
    model: string;
    reason: string;
    tokens: number;
    at_ceiling: number;
    thoughts: number;
    max: number;
    context: number | null;
    advice: "raise_max" | "raise_context" | "ask_client" | null;
    suggested_max: number | null;
  };
  type Bin = { from: number; to: number; thoughts: number; at_ceiling: number };
  type Thinking = {
    grant: number | null;
    ceiling: number | null;
    ceilings: Ceiling[];
    bins: Bin[];
  };
  type Saving = { turns: number; tokens: number };
  type Measure = "resume" | "closing" | "loop_breaking" | "cancel";
  type Savings = Record<Measure, Saving> & { early_exit: EarlyExits; estimated_turns: number };
  type EarlyExits = Saving & {
    trial_tokens: number;
    audited_stops: number;
    changed_answers: number;
    would_save_tokens: number;
  };
  type EarlyExit = {
    trials: number;
    trial_tokens: number;
    net_tokens: number;
    settled_at?: number;
    would_save?: number;
    changed?: boolean;
  };
  type Span = { start_ms: number; took_ms: number; tokens: number };
  type Decision = { about: string; choice: string; reason: string };
  type Intent = { task: string; web: boolean; by: string; web_by?: string };
  type Observation = { guard: string; action: string; rule: string; part: string; count: number };
  type Request = Owner & Tokens & {
    id: string;
    arrived: string;
    profile: string;
    path: string;
    client: string | null;
    trace_id: string | null;
    model: string;
    priority: string;
    status: string;
    error: string | null;
    error_message: string | null;
    estimated: boolean | null;
    resumed_tokens: number;
    saved_tokens: number;
    generated_tokens: number | null;
    cached_tokens: number | null;
    reread_tokens: number | null;
    ceiling_reason: string | null;
    early_exit: EarlyExit | null;
    first_grant: number;
    ceiling: number;
    extensions: number;
    thought_end: string;
    redactions: number;
    waited_ms: number;
    first_token_ms: number | null;
    took_ms: number;
    waits: { cause: string; start_ms: number; ms: number }[] | null;
    legs: (Span & { engine: string; end: string })[];
    internal: (Span & { purpose: string; model: string; outcome: string })[];
    intent: Intent | null;
    observed: Observation[];
    withheld_tools: string[];
    decisions: Decision[];
  };
  type Batch = {
    id: string;
    user: string;
    end_user: string | null;
    endpoint: string;
    status: string;
    total: number;
    completed: number;
    failed: number;
    running: number;
    created: string;
    waits_for: string | null;
  };
  type Text = { request: string; thought: string; answer: string };
  type Key = {
    id: string;
    user: string;
    profile: string;
    state: string;
    created: string;
    expires: string | null;
  };
}
