/** JavaScript's values in the forms that the addon takes. */

import { EnvsieveError } from "./error.js";
import type { Pairs } from "./native.js";

/** `process.env`, or any object like it. As in `spawn`, `undefined` means not set. */
export type Env = Readonly<Record<string, string | undefined>>;
export type Path = string | URL;

export function pairs(env: Env): Pairs {
  if (typeof env !== "object" || env === null) throw new TypeError("an environment must be an object");
  return Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}

export function filePath(path: Path): string {
  if (typeof path === "string") return path;
  if (path instanceof URL) return require("node:url").fileURLToPath(path);
  throw new TypeError("a path must be a string or a URL");
}

/** A Kubernetes object, such as `@kubernetes/client-node` gives, or its YAML or JSON text. */
export type Manifest = object | string;

export function text(manifest: Manifest): string {
  return typeof manifest === "string" || Buffer.isBuffer(manifest) ? manifest.toString() : JSON.stringify(manifest ?? null);
}

export interface AuditRecord {
  version: 1;
  time: string;
  event: string;
  [field: string]: unknown;
}

/** A file to append to, or a synchronous function. If it fails, nothing is granted. */
export type AuditSink = Path | ((record: AuditRecord) => void);

export function auditArguments(sink: AuditSink | undefined): [string | undefined, boolean] {
  return typeof sink === "function" ? [undefined, true] : [sink === undefined ? undefined : filePath(sink), false];
}

/** Hands a function sink the records that the addon has collected for it. */
export function deliver(sink: AuditSink | undefined, source: { records(): string[] }): void {
  if (typeof sink !== "function") return;
  for (const line of source.records()) {
    try {
      sink(JSON.parse(line));
    } catch (cause) {
      throw new EnvsieveError("audit-failed", "the audit sink failed", undefined, { cause });
    }
  }
}

const warned = new Set<string>();

/** Each notice once, as a process warning. */
export function warn(notices: readonly string[]): void {
  for (const notice of notices) {
    if (warned.has(notice) || warned.size >= 1000) continue;
    warned.add(notice);
    process.emitWarning(notice, "EnvsieveWarning");
  }
}
