/** The two results that are no plain report. */

/** The entries fit `@kubernetes/client-node`'s types as they are. */
export interface Inheritance {
  env: { name: string; value?: string; valueFrom?: object }[];
  envFrom: object[];
  volumes: { name: string }[];
  volumeMounts: { name: string; mountPath: string }[];
  withheld: { field: "env" | "envFrom" | "volumes" | "volumeMounts"; name: string; reason: string; message: string }[];
}

/** `text` is the reason for a block, or the JSON that replaces a tool's result. */
export type HookAnswer = { action: "no-opinion" } | { action: "block" | "replace"; text: string };
