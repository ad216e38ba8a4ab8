// Declares the parts of the API's replies that the dashboard reads. A field is `unknown` if a
// result that was graded elsewhere may put anything in it.

export type Status = "pending" | "processing" | "completed" | "failed";

export interface Row {
  id: number;
  external_assignment_id: string;
  external_user_id: string;
  username: string;
  language: string | null;
  submitted_at: string;
  status: Status;
  fault: "student" | "assignment" | "platform" | null;
  cancelled?: boolean;
  final_score: number | null;
  withheld?: boolean;
  attempt?: number;
}

export interface RowPage {
  submissions: Row[];
  next_before: number | null;
  last_event_id: string;
}

export interface Detail extends Row {
  request_id: string;
  graded_at: string | null;
  external: boolean;
  refusal: string | null;
  resent_from: string | null;
  queue_position: number | null;
  feedback: string | null;
  submission_files: Record<string, string>;
  base64_files?: string[];
  submission_metadata: unknown;
  environment: { image: string; digest: string } | null;
  result_tree: unknown;
  score_vector: Record<string, number> | null;
  pipeline_execution: unknown;
}

export interface TestProgress {
  path: string;
  name: string;
  score: number;
  verdict: string | null;
  number: number;
  total: number;
}

export type Entry = { request_id: string; submission_id: number; attempt: number; at: string } & (
  | { event: "queued"; data: Partial<Row> & { lane: string } }
  | { event: "attempt_started"; data: { plan: { name: string; category: string }[] } }
  | { event: "step_started"; step: string }
  | { event: "step_finished"; step: string; data: unknown }
  | { event: "test_finished"; data: TestProgress }
  | { event: "retrying"; data: { reason: string; delay_ms: number } }
  | { event: "finished"; data: Row }
  | { event: "gap" }
);

export interface Worker {
  name: string;
  version: string;
  state: "working" | "paused" | "draining";
  reason: string | null;
  lanes: string[];
  slots: number;
  busy: number;
  warm: number;
  isolation: { mode: "fresh" | "nested"; reason: string } | null;
}

export interface Period {
  at: string;
  completed: number;
  failed: number;
  started: number;
  mean_wait_ms: number | null;
  max_wait_ms: number | null;
}

export interface DeadLetter {
  submission_id: number;
  request_id: string;
  username: string;
  external_assignment_id: string;
  reason: string | null;
  at: string | null;
}

export interface Fleet {
  running: number;
  lanes: { name: string; waiting: number; oldest_wait_s: number | null }[];
  rabbitmq_up: boolean;
  rabbitmq_alarm: string | null;
  redis_memory_used: number | null;
  database: { up: boolean; unrecorded: number } | null;
  workers: Worker[];
  dead_letters: { count: number | null; newest: DeadLetter[] };
  webhooks: { name: string; waiting: number; given_up: number; disabled: boolean }[];
  period_s: number;
  history: Period[];
}

export interface Config {
  external_assignment_id: string;
  template_name: string;
  languages: string[];
  version: number;
}

export interface Statistics {
  submissions: number;
  users: number;
  scored: number;
  mean: number | null;
  median: number | null;
  histogram: { from: number; to: number; count: number }[];
  with_tests: number;
  most_failed: { path: string; failed: number }[];
}

export interface Identity {
  role: "student" | "submitter" | "staff" | "admin";
  external_user_id: string | null;
}

export interface Terms {
  opens_at: string | null;
  due_at: string | null;
  closes_at: string | null;
  max_attempts: number | null;
}

export interface Outline {
  external_assignment_id: string;
  course: string | null;
  is_active: boolean;
  terms: Terms;
  late_penalties: { after_hours: number; percent: number }[];
  counts: "latest" | "best";
  hidden_results: "at_once" | "after_close" | "on_release";
  released: boolean;
  manual_items: { name: string; points: number; description: string | null }[];
  per_team: boolean;
}

export interface RequiredFiles {
  required_files: Record<string, string[]>;
  languages: Record<string, string[]>;
}

export type AttemptState =
  | "scored"
  | "waiting"
  | "cancelled"
  | "refused"
  | "assignment_fault"
  | "platform_fault";

export interface Attempt {
  attempt: number | null;
  submission_id: number | null;
  handed_in_by: string | null;
  handed_in_at: string | null;
  state: AttemptState | null;
  raw_score: number | null;
  late: boolean;
  penalty: number;
}

export interface Adjustment {
  score: number | null;
  points: number | null;
  reason: string;
  by: string | null;
  at: string;
}

export interface Grade extends Attempt {
  external_user_id: string;
  name: string;
  team: string | null;
  on_roster: boolean | null;
  grade: number | null;
  incomplete: boolean;
  withheld: boolean;
  manual: { name: string; points: number | null; out_of: number; comment: string }[];
  adjustment: Adjustment | null;
  extension: Omit<Terms, "opens_at"> | null;
  terms: Terms;
  attempts_used: number;
  unscored: { state: AttemptState } | null;
  attempts: Attempt[];
}

export interface Regrade {
  id: number;
  config_version: number;
  status: "starting" | "running" | "ready" | "applied";
  total: number;
  finished: number;
  skipped: { submission_id: number; username: string; reason: string }[];
}

export interface RegradeChange {
  submission_id: number;
  external_user_id: string;
  username: string;
  old_score: number | null;
  new_score: number | null;
  tests: { path: string }[];
  kept_because: string | null;
}
