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
