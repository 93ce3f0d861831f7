/** JavaScript's values in the forms that the addon takes. */

export type Pairs = [string, string][];

/** `process.env`, or any object like it. As in `spawn`, `undefined` means not set. */
export type Env = Readonly<Record<string, string | undefined>>;
export type Path = string | URL;

export function pairs(env: Env): Pairs {
  if (typeof env !== "object" || env === null) throw new TypeError("an environment must be an object");
  const found: Pairs = [];
  // `spawn` takes inherited properties too.
  for (const name in env) {
    const value = env[name];
    if (value !== undefined) found.push([name, String(value)]);
  }
  return found;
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

/** One line of the audit log. It holds names, and never a value. */
export interface AuditRecord {
  version: 1;
  time: string;
  event: string;
  [field: string]: unknown;
}

/** A file to append to, or a synchronous function. If it fails, nothing is granted. */
export type AuditSink = Path | ((record: AuditRecord) => void);

const warned = new Set<string>();

/** Emits each distinct notice once, as a process warning. */
export function warn(notices: readonly string[]): void {
  for (const notice of notices) {
    if (warned.has(notice) || warned.size >= 1000) continue;
    warned.add(notice);
    process.emitWarning(notice, "EnvsieveWarning");
  }
}
