/** The shapes of the reports, which are those of the command line's `--json`. */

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
