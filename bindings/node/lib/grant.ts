import type { ChildProcess, ChildProcessWithoutNullStreams, SpawnOptions, SpawnOptionsWithoutStdio } from "node:child_process";
import { EnvsieveError } from "./error.js";
import type { Handle } from "./native.js";
import { spawning } from "./policy.js";
import { Redactor } from "./redactor.js";
import type { Alert, ScanReport } from "./reports.js";
import { filePath, type Pairs, type Path, warn } from "./values.js";

type GrantSpawnOptions = Omit<SpawnOptions, "env">;

/** What a child started by a grant has in addition to Node's `ChildProcess`. */
export interface Reporting {
  /** Settles once the child has ended and its run is audited: the alert, if its output showed an authentication failure. */
  alert: Promise<Alert | null>;
}

/** How a project's run ended. */
export interface Finished {
  /** The exit code, unless a signal ended it. */
  status: number | null;
  /** The signal that ended it. */
  signal: NodeJS.Signals | null;
  /** Redacted, and empty unless `stdio` asked for a pipe. */
  stdout: string;
  /** Redacted, and empty unless `stdio` asked for a pipe. */
  stderr: string;
  /** Set if the output showed an authentication failure. */
  alert: Alert | null;
}

/** An `env` object for any spawn call. Printing or serialising it shows the names and no values. */
function secretEnv(variables: Pairs): Readonly<Record<string, string>> {
  const names = (): string[] => variables.map(([name]) => name);
  const inspect = Symbol.for("nodejs.util.inspect.custom");
  return Object.freeze(Object.defineProperties(Object.fromEntries(variables), { [inspect]: { value: names }, toJSON: { value: names } }));
}

/** One run's secrets. `close()`, or leaving a `using` block, removes its config file. */
export class Grant {
  readonly #handle: Handle;
  /** The project. */
  readonly projectSlug: string;
  /** The id in the audit log. */
  readonly runId: string;
  /** The work tree, if the request or the registry named one. */
  readonly workdir: string | null;
  /** The manifest's digest. */
  readonly digest: string;
  /** The names that are withheld until someone sets their criticality in the manifest. */
  readonly unreviewed: string[];
  /** The project's own variables. */
  readonly env: Readonly<Record<string, string>>;
  /** The project's variables, plus those of this process that the base policy passes on. */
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

  /** Starts a child. `alert` settles once it has ended, the run is audited and any alert is sent. */
  #start(program: string, args: readonly string[], options: GrantSpawnOptions): { child: ChildProcess; alert: Promise<Alert | null> } {
    if ("env" in options) throw new EnvsieveError("usage", "a project run takes its environment from the grant");
    const plan = (command: object): Handle => this.#handle.call("spawn", { command });
    const run = new (spawning().Run<SpawnOptions>)(plan, program, args, options);
    let child: ChildProcess;
    try {
      child = run.spawnOnly();
    } catch (error) {
      run.concludeLater(null).catch((failure) => warn([String(failure)]));
      throw error;
    }
    const exited = new Promise<number | null>((resolve) => (child.pid === undefined ? resolve(null) : child.once("exit", resolve)));
    const alert = exited.then(async (code) => (await run.concludeLater(code)).alert);
    // The caller may never await `alert`, so a failure is also reported as a warning.
    alert.catch((failure) => warn([String(failure)]));
    if (child.pid !== undefined) this.#handle.call("watch", { pid: child.pid });
    return { child, alert };
  }

  /** `child_process.spawn`, with all that `envsieve project run` does. `{config}` becomes the config file's path. */
  spawn(command: string, args?: readonly string[], options?: Omit<SpawnOptionsWithoutStdio, "env">): ChildProcessWithoutNullStreams & Reporting;
  spawn(command: string, args: readonly string[], options: GrantSpawnOptions): ChildProcess & Reporting;
  spawn(command: string, options: GrantSpawnOptions): ChildProcess & Reporting;
  spawn(command: string, args: readonly string[] | GrantSpawnOptions = [], options: GrantSpawnOptions = {}): ChildProcess & Reporting {
    const { child, alert } = Array.isArray(args) ? this.#start(command, args, options) : this.#start(command, [], args as GrantSpawnOptions);
    return Object.assign(child, { alert });
  }

  /** Runs a command as `envsieve project run` does. `{config}` becomes the config file's path. */
  async run(command: readonly string[], options: GrantSpawnOptions = {}): Promise<Finished> {
    if (!Array.isArray(command)) throw new TypeError('run takes the program and its arguments in one array, as in ["claude", "-p", "…"]');
    const [program = "", ...args] = command;
    const started = this.#start(program, args, { stdio: "inherit", ...options, timeout: undefined });
    const { child } = started;
    const ended = await spawning().capture(child, { ...options, encoding: "utf8", maxBuffer: Infinity }).catch((error) => error);
    const alert = await started.alert;
    if (child.pid === undefined) throw ended;
    return { status: child.exitCode, signal: child.signalCode, stdout: ended.stdout, stderr: ended.stderr, alert };
  }

  /** For a child that you spawned yourself: locks and alerts if its output, whole or as lines, shows an authentication failure. */
  async report(logTail: string | Uint8Array | readonly string[], exitCode?: number): Promise<Alert | null> {
    const tail = Array.isArray(logTail) ? logTail.map((line) => line.replace(/\n$/, "")).join("\n") : Buffer.from(logTail as string).toString();
    const alert = await this.#handle.callLater<Alert | null>("report", { tail, exit_code: exitCode });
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

  /** As `close`. */
  [Symbol.dispose](): void {
    this.close();
  }
}
