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
