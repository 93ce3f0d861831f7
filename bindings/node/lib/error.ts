import type { ErrorCode, Problem } from "./reports.js";

/** A refusal. Nothing was granted and nothing was started. */
export class EnvsieveError extends Error {
  override name = "EnvsieveError";
  /** Such as `invalid-policy`: the same in every host and every release. */
  readonly code: ErrorCode;
  readonly problems: Problem[];

  constructor(code: ErrorCode, message: string, problems?: Problem[], options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.problems = problems ?? [{ message, file: null, line: null, span: null, help: null }];
  }
}

const PREFIX = "envsieve:";

export function translate(error: unknown): unknown {
  if (!(error instanceof Error) || !error.message.startsWith(PREFIX)) return error;
  const { code, message, problems } = JSON.parse(error.message.slice(PREFIX.length));
  return new EnvsieveError(code, message, problems);
}

/** Makes a call into the addon. */
export function guarded<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translate(error);
  }
}

/** Makes a call that answers in JSON. */
export function report<T>(call: () => string): T {
  return JSON.parse(guarded(call));
}
