/** The shapes of the reports, which are those of the command line's `--json`. */

import type { Problem } from "./error.js";

export type Reason = "allowed" | "denied" | "unlisted" | "needs-exact-name" | "shell-function" | "carries-denied-value";

export interface Decision {
  name: string;
  kept: boolean;
  reason: Reason;
  /** The pattern that decided. */
  rule: string | null;
  /** Where that pattern stands, as `file:line`. */
  source: string | null;
  secret: boolean;
  /** The `reason` that the policy gives for the rule. */
  note: string | null;
  /** The denied variable whose secret this one holds. */
  carries: string | null;
}

export interface Explanation {
  policy: string;
  decisions: Decision[];
  /** Required names that are not granted, or are empty. */
  missing: string[];
}

/** One way into a pod that the policy does not accept. */
export interface Finding {
  file: string;
  line: number;
  /** Such as `Job/agent`. */
  object: string;
  path: string;
  code: string;
  /** The variable, `secret/key`, Secret, account or field concerned. */
  name: string;
  message: string;
  fix: string;
}

/** The entries fit `@kubernetes/client-node`'s types as they are. */
export interface Inheritance {
  env: { name: string; value?: string; valueFrom?: object }[];
  envFrom: object[];
  volumes: { name: string }[];
  volumeMounts: { name: string; mountPath: string }[];
  withheld: { field: "env" | "envFrom" | "volumes" | "volumeMounts"; name: string; reason: string; message: string }[];
}

export interface Alert {
  alert_type: "env_var_auth_failed" | "env_var_missing";
  project_slug: string;
  run_id: string;
  /** The likeliest variable, and all that are as likely. */
  var_name: string;
  var_names: string[];
  locked_until: string | null;
  text: string;
  /** Why some notification did not go out. */
  undelivered?: string[];
}

export interface Lock {
  project_slug: string;
  run_id: string;
  var_names: string[];
  since: string;
  until: string;
}

export interface Change {
  slug: string;
  file: string;
  added: string[];
  removed: string[];
  written: boolean;
  notices: string[];
}

export interface Linted {
  file: string;
  /** Why the manifest is rejected, if it is. */
  problems: Problem[];
  unreviewed: string[];
}

export interface ScanReport {
  findings: { file: string; line: number; name: string; code: "known-secret" | "assignment" }[];
  files: number;
  bytes: number;
  /** What could not be read, and so is not known to be clean. */
  unreadable: string[];
}

export interface Lint {
  code: string;
  /** A note is worth knowing, and does not fail the check. */
  is_note: boolean;
  rule: string;
  source: string;
  message: string;
}

export interface Diff {
  widened: { section: string; rule: string; example: string }[];
  narrowed: Diff["widened"];
}

export interface Discovery {
  withheld: { name: string; reason: Reason; file: string; line: number }[];
  dynamic: { name: null; file: string; line: number }[];
  unused: { rule: string; source: string }[];
}

/** `text` is the reason for a block, or the JSON that replaces a tool's result. */
export type HookAnswer = { action: "no-opinion" } | { action: "block" | "replace"; text: string };
