import type { SpawnOptions } from "node:child_process";
import { EnvsieveError, guarded } from "./error.js";
import type { NativeGrant, Pairs } from "./native.js";
import { spawning } from "./policy.js";
import { Redactor } from "./redactor.js";
import type { Alert, ScanReport } from "./reports.js";
import { filePath, type Path, warn } from "./values.js";

type Settle = <T>(work: Promise<T> | T) => Promise<T>;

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
  readonly #native: NativeGrant;
  readonly #settle: Settle;
  readonly projectSlug: string;
  readonly runId: string;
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
  constructor(native: NativeGrant, settle: Settle) {
    const facts = JSON.parse(native.describe());
    this.#native = native;
    this.#settle = settle;
    this.projectSlug = facts.slug;
    this.runId = facts.run_id;
    this.workdir = facts.workdir;
    this.digest = facts.digest;
    this.unreviewed = facts.unreviewed;
    this.env = secretEnv(native.env());
    this.childEnv = secretEnv(native.childEnv());
    warn(facts.notices);
  }

  /** @internal */
  static native(grant: Grant): NativeGrant {
    return grant.#native;
  }

  /** Writes the launchers' config file to memory, with `fields` merged in, and returns its path. */
  configFile(fields: object = {}): string {
    return guarded(() => this.#native.configFile(JSON.stringify(fields)));
  }

  redactor(): Redactor {
    return new Redactor(guarded(() => this.#native.redactor()));
  }

  /** All that `envsieve project run` does. `{config}` becomes the config file's path. */
  async run(command: readonly string[], options: Omit<SpawnOptions, "env"> = {}): Promise<Finished> {
    if ("env" in options) throw new EnvsieveError("usage", "a project run takes its environment from the grant");
    const cwd = guarded(() => this.#native.folder(options.cwd ? filePath(options.cwd) : undefined));
    const [program = "", ...args] = guarded(() => this.#native.expand([...command]));
    const plan = (file: string) => guarded(() => this.#native.handOff(file, cwd));
    const launch = spawning().prepare<SpawnOptions>(plan, program, args, { stdio: "inherit", ...options, cwd });
    try {
      await this.#settle(undefined);
      const child = spawning().start(launch);
      const ended = await spawning().capture(child, { maxBuffer: Infinity }).catch((error) => error);
      if (child.pid === undefined) throw ended;
      const { exitCode: status, signalCode: signal } = child;
      const alert = await this.report(launch.handoff.close(), status ?? undefined);
      return { status, signal, stdout: ended.stdout, stderr: ended.stderr, alert };
    } finally {
      launch.handoff.close();
    }
  }

  /** For a child that you spawned yourself: locks and alerts if its output shows an authentication failure. */
  async report(logTail: string | Uint8Array, exitCode?: number): Promise<Alert | null> {
    const alert: Alert | null = JSON.parse(await this.#settle(this.#native.report(Buffer.from(logTail).toString(), exitCode)));
    warn(alert?.undelivered ?? []);
    return alert;
  }

  /** Looks for the grant's values in files and folders. */
  async scan(paths: readonly Path[]): Promise<ScanReport> {
    return JSON.parse(await this.#settle(this.#native.scan(paths.map(filePath))));
  }

  close(): void {
    this.#native.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
