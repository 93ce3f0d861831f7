import type { SpawnOptions } from "node:child_process";
import { EnvsieveError } from "./error.js";
import type { Handle } from "./native.js";
import { spawning } from "./policy.js";
import { Redactor } from "./redactor.js";
import type { Alert, ScanReport } from "./reports.js";
import { filePath, type Pairs, type Path, warn } from "./values.js";

/** How a project's run ended. */
export interface Finished {
  status: number | null;
  signal: NodeJS.Signals | null;
  /** Redacted, and empty unless `stdio` asked for a pipe. */
  stdout: string;
  stderr: string;
  /** Set if the output showed an authentication failure. */
  alert: Alert | null;
}

/** An object for any spawn call, which prints and serialises as its names alone. */
function secretEnv(variables: Pairs): Readonly<Record<string, string>> {
  const names = (): string[] => variables.map(([name]) => name);
  const inspect = Symbol.for("nodejs.util.inspect.custom");
  return Object.freeze(Object.defineProperties(Object.fromEntries(variables), { [inspect]: { value: names }, toJSON: { value: names } }));
}

/** One run's secrets. `close()`, or leaving a `using` block, removes its config file. */
export class Grant {
  readonly #handle: Handle;
  readonly projectSlug: string;
  /** The id in the audit log. */
  readonly runId: string;
  /** The work tree, if the request or the registry named one. */
  readonly workdir: string | null;
  /** The manifest's digest. */
  readonly digest: string;
  /** Withheld until someone sets their criticality. */
  readonly unreviewed: string[];
  /** The project's own variables. */
  readonly env: Readonly<Record<string, string>>;
  /** Those, and what the base policy lets this process pass on. */
  readonly childEnv: Readonly<Record<string, string>>;

  /** @internal */
  constructor(handle: Handle) {
    const facts = handle.call<Pick<Grant, "workdir" | "digest" | "unreviewed"> & { slug: string; run_id: string; notices: string[] }>("describe");
    this.#handle = handle;
    this.projectSlug = facts.slug;
    this.runId = facts.run_id;
    this.workdir = facts.workdir;
    this.digest = facts.digest;
    this.unreviewed = facts.unreviewed;
    this.env = secretEnv(handle.call("env"));
    this.childEnv = secretEnv(handle.call("child_env"));
    warn(facts.notices);
  }

  /** @internal */
  static handle(grant: Grant): Handle {
    return grant.#handle;
  }

  /** Writes the launchers' config file to memory, with `fields` merged in, and returns its path. */
  configFile(fields: object = {}): string {
    return this.#handle.call<[string]>("config_file", { fields: JSON.parse(JSON.stringify(fields)) })[0];
  }

  /** A redactor for the project's secrets and this process's. */
  redactor(): Redactor {
    return new Redactor(this.#handle.call("redactor"));
  }

  /** All that `envsieve project run` does. `{config}` becomes the config file's path. */
  async run(command: readonly string[], options: Omit<SpawnOptions, "env"> = {}): Promise<Finished> {
    if ("env" in options) throw new EnvsieveError("usage", "a project run takes its environment from the grant");
    const [program = "", ...args] = command;
    const plan = (planned: object): Handle => this.#handle.call("spawn", { command: planned });
    const run = new (spawning().Run<SpawnOptions>)(plan, program, args, { stdio: "inherit", ...options, timeout: undefined });
    let child;
    try {
      child = run.spawnOnly();
    } catch (error) {
      await run.concludeLater(null);
      throw error;
    }
    const ended = await spawning().capture(child, { ...options, encoding: "utf8", maxBuffer: Infinity }).catch((error) => error);
    const { alert } = await run.concludeLater(child.pid === undefined ? null : child.exitCode);
    if (child.pid === undefined) throw ended;
    return { status: child.exitCode, signal: child.signalCode, stdout: ended.stdout, stderr: ended.stderr, alert };
  }

  /** For a child that you spawned yourself: locks and alerts if its output shows an authentication failure. */
  async report(logTail: string | Uint8Array, exitCode?: number): Promise<Alert | null> {
    const alert = await this.#handle.callLater<Alert | null>("report", { tail: Buffer.from(logTail).toString(), exit_code: exitCode });
    warn(alert?.undelivered ?? []);
    return alert;
  }

  /** Looks for the grant's values in files and folders. */
  async scan(paths: readonly Path[]): Promise<ScanReport> {
    return this.#handle.callLater("scan", { paths: paths.map(filePath) });
  }

  /** Removes the config file. */
  close(): void {
    this.#handle.call("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
