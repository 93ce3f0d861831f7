import type { ErrorCode, Problem } from "./reports.js";

/** A refusal. Nothing was granted and nothing was started. */
export class EnvsieveError extends Error {
  override name = "EnvsieveError";
  /** Such as `invalid-policy`: the same in every host and every release. */
  readonly code: ErrorCode;
  /** Each thing that is wrong. */
  readonly problems: Problem[];

  constructor(code: ErrorCode, message: string, problems?: Problem[], options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.problems = problems ?? [{ message, file: null, line: null, span: null, help: null }];
  }
}
