/** The addon built from `../src`. The calls and their arguments are in `bindings/calls`. */

import { EnvsieveError } from "./error.js";
import { nativeFolder } from "./platform.js";
import type { Alert, ErrorCode, Problem } from "./reports.js";
import { type AuditRecord, type AuditSink, filePath, warn } from "./values.js";

export interface NativeRedactor {
  belongTo(owner: object): void;
  weak(): string[];
  add(name: string, value: Uint8Array): void;
  push(chunk: Uint8Array, slab: Buffer, start: number): number;
  idle(): number;
  redact(text: Uint8Array): number;
  finish(): number;
  take(into: Buffer): void;
}

interface Reply {
  value?: unknown;
  error?: Error;
  records: AuditRecord[];
  alerts: Alert[];
}

interface NativeHandle {
  kind: string;
  call(call: object, other: NativeHandle | undefined, collect: boolean): Reply;
  callLater(call: object): Promise<Reply>;
  filter(packed: string, count: number): string | Reply;
}

const folder = nativeFolder();
const addon: { Handle: new () => NativeHandle; setErrorMaker(maker: object): void } = require(`${folder}/envsieve.node`);
addon.setErrorMaker((code: ErrorCode, message: string, problems: Problem[]) => new EnvsieveError(code, message, problems));

/** The `envsieve` command, which the spawn helpers run their child through. */
export const binary = `${folder}/envsieve`;

/** The callbacks that the calling program supplied. */
interface Callbacks {
  audit?: AuditSink | undefined;
  onAlert?: ((alert: Alert) => unknown) | undefined;
}

/** A policy, a harness, a grant or a run in the addon. */
export class Handle {
  readonly #native: NativeHandle;
  readonly #callbacks: Callbacks;

  private constructor(native: NativeHandle, callbacks: Callbacks) {
    this.#native = native;
    this.#callbacks = callbacks;
  }

  /** The handle for the package itself. Every handle made from it uses these callbacks. */
  static package(callbacks: Callbacks = {}): Handle {
    if (callbacks.audit?.constructor?.name === "AsyncFunction") throw new TypeError("an audit function must be synchronous");
    return new Handle(new addon.Handle(), callbacks);
  }

  call<T>(call: string, fields: object = {}, other?: Handle): T {
    const { audit } = this.#callbacks;
    const file = audit === undefined || typeof audit === "function" ? undefined : filePath(audit);
    const request = { ...fields, audit_file: file, on: this.#native.kind, call };
    return this.#open(this.#native.call(request, other && other.#native, typeof audit === "function"));
  }

  /** Like `call`, but on a worker thread. Use it for a call that may wait for the network or raise an alert. */
  async callLater<T>(call: string, fields: object = {}): Promise<T> {
    const reply = await this.#native.callLater({ ...fields, on: this.#native.kind, call });
    try {
      return this.#open(reply);
    } finally {
      const sent = await Promise.allSettled(reply.alerts.map(async (alert) => this.#callbacks.onAlert?.(alert)));
      if (sent.some(({ status }) => status === "rejected")) warn(["the onAlert callback failed"]);
    }
  }

  filter(packed: string, count: number): string {
    const reply = this.#native.filter(packed, count);
    return typeof reply === "string" ? reply : this.#open(reply);
  }

  /** Unwraps a reply. The audit function gets the records first, so that nothing is granted if it throws. */
  #open<T>({ value, error, records }: Reply): T {
    const { audit } = this.#callbacks;
    try {
      if (typeof audit === "function") for (const record of records) audit(record);
    } catch (cause) {
      throw new EnvsieveError("audit-failed", "the audit sink failed", undefined, { cause });
    }
    if (error) throw error;
    return (value instanceof addon.Handle ? new Handle(value, this.#callbacks) : value) as T;
  }
}
