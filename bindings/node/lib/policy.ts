import type * as childProcess from "node:child_process";
import { guarded, report } from "./error.js";
import { native, type NativePolicy } from "./native.js";
import { Redactor } from "./redactor.js";
import type { Diff, Discovery, Explanation, Finding, Lint } from "./reports.js";
import type { HookAnswer, Inheritance } from "./shapes.js";
import type { Captured, CaptureOptions, Launch } from "./spawn.js";
import { auditArguments, type AuditSink, deliver, type Env, filePath, type Manifest, pairs, type Path, text } from "./values.js";

export interface PolicyOptions {
  /** Refuse any policy but the one with this digest. */
  pin?: string;
  /** Gets one record for every `filter` and spawn. */
  audit?: AuditSink;
}

/** What the spawn helpers add to Node's options. There, `env` replaces the candidates, and is filtered. */
export interface SieveOptions {
  /** The launcher's own variables. Each must match `set` or `allow`, and not `deny`. */
  set?: Env;
  /** For the audit record. A random one by default. */
  runId?: string;
  /** Also mask `X_TOKEN=…` where the value was never known. */
  maskAssignments?: boolean;
}

/** A container that is not named is the first. */
export interface JobOptions {
  /** The template's, which receives the inheritance. */
  container?: string;
  /** The server's, which it comes from. */
  serverContainer?: string;
}

type Args = readonly string[];
type Sieved<T> = T & SieveOptions;
type Running<T> = Promise<Captured<T>> & { child: childProcess.ChildProcess };

/** Loaded on first use: `node:child_process` alone takes longer to load than all of this package. */
export const spawning = (): typeof import("./spawn.js") => require("./spawn.js");

export class Policy {
  readonly #native: NativePolicy;
  readonly #audit: AuditSink | undefined;
  /** `sha256:…`, over the rules alone. */
  readonly digest: string;

  private constructor(path: string | undefined, text: string | undefined, options: PolicyOptions) {
    // `pin: process.env.PIN` with the variable unset must not quietly mean "any policy".
    const pin = "pin" in options ? String(options.pin) : undefined;
    this.#native = guarded(() => new native.Policy(path, text, pin, ...auditArguments(options.audit)));
    this.#audit = options.audit;
    this.digest = this.#native.digest();
  }

  /** Reads a policy file and those that it extends. */
  static load(path: Path, options: PolicyOptions = {}): Policy {
    return new Policy(filePath(path), undefined, options);
  }

  /** A policy from its text, which cannot use `extends`. */
  static parse(text: string, options: PolicyOptions = {}): Policy {
    if (typeof text !== "string") throw new TypeError("a policy's text must be a string");
    return new Policy(undefined, text, options);
  }

  /** The built-in policy: `posix@1` or `windows@1`, and `network@1`. */
  static default(options: PolicyOptions = {}): Policy {
    return new Policy(undefined, undefined, options);
  }

  /** The text of a first policy, from an environment or else from a pod. It holds no value. */
  static starter({ env = process.env, pod, container, presets = [] }: { env?: Env; pod?: Manifest; container?: string; presets?: string[] } = {}): string {
    return guarded(() => native.starter(pairs(env), pod === undefined ? undefined : text(pod), container, presets));
  }

  /** @internal */
  static native(policy: Policy): NativePolicy {
    return policy.#native;
  }

  /** Throws unless this is the policy with that digest. */
  pin(digest: string): this {
    guarded(() => this.#native.pin(String(digest)));
    return this;
  }

  /** The variables that an agent may have, as a plain object. Throws if a required one is missing. */
  filter(env: Env = process.env): Record<string, string> {
    const fields: string[] = [];
    for (const name of Object.keys(env)) {
      const value = env[name];
      if (value !== undefined) fields.push(name, typeof value === "string" ? value : String(value));
    }
    const count = fields.length / 2;
    fields.push("");
    const flags = guarded(() => this.#native.filter(fields.join("\0"), count));
    deliver(this.#audit, this.#native);
    const kept: Record<string, string> = {};
    for (let index = 0; index < count; index++) {
      if (flags.charCodeAt(index) !== 1) continue;
      const name = fields[2 * index] as string;
      const value = fields[2 * index + 1] as string;
      if (name !== "__proto__") kept[name] = value;
      else Object.defineProperty(kept, name, { value, enumerable: true, writable: true, configurable: true });
    }
    return kept;
  }

  /** Every decision with its rule: the object that `envsieve explain --json` prints. */
  explain(env: Env = process.env): Explanation {
    return report(() => this.#native.explain(pairs(env)));
  }

  /** A redactor for every secret of `env`, kept and withheld alike. */
  redactor(env: Env = process.env, { maskAssignments = false }: Pick<SieveOptions, "maskAssignments"> = {}): Redactor {
    return new Redactor(guarded(() => this.#native.redactor(pairs(env), maskAssignments)));
  }

  /** From a server pod, or any workload that holds one, what an agent may have. */
  inherit(server: Manifest, { container }: { container?: string } = {}): Inheritance {
    return report(() => this.#native.inherit(text(server), container));
  }

  /**
   * Merges the server's inheritance into a Job or Pod, and checks the result. Throws on any finding,
   * and when something that the policy allows or requires did not arrive.
   */
  job<T extends Manifest>(server: Manifest, template: T, { container, serverContainer }: JobOptions = {}): T extends string ? object : T {
    return report(() => this.#native.job(text(server), text(template), container, serverContainer));
  }

  /** Every way in that the policy does not accept. Throws if there is no workload to judge. */
  checkWorkload(workload: Manifest): Finding[] {
    return report(() => this.#native.checkWorkload(text(workload)));
  }

  /** Runs `[expect]`, and looks for rules that cannot do what they seem to. */
  check(): Lint[] {
    return report(() => this.#native.check());
  }

  /** What `newer` lets in that this does not, and the other way round. It is exact. */
  diff(newer: Policy): Diff {
    return report(() => this.#native.diff(newer.#native));
  }

  /** This policy sealed into a Wasm component, which `load` accepts and any component runtime can run. */
  compile(): Buffer {
    return guarded(() => this.#native.compile());
  }

  /** Sweeps source files and folders for the variables that they read. */
  discover(paths: readonly Path[]): Discovery {
    return report(() => this.#native.discover(paths.map(filePath)));
  }

  /** Answers one of Claude Code's hook events, as `envsieve hook claude-code` does. */
  claudeCodeHook(event: object, env: Env = process.env): HookAnswer {
    return report(() => this.#native.hook(text(event), pairs(env)));
  }

  #launch<T extends childProcess.CommonSpawnOptions>(command: string, args: Args, sieved: Sieved<T>): Launch<T> {
    const { env = process.env, set = {}, runId, maskAssignments = false } = sieved;
    const request = { env: pairs(env), set: pairs(set), parent: pairs(process.env), runId, maskAssignments };
    const plan = (program: string, cwd: string | undefined) => guarded(() => this.#native.handOff({ ...request, program, cwd }));
    const launch = spawning().prepare<T>(plan, command, args, sieved);
    try {
      deliver(this.#audit, this.#native);
    } catch (error) {
      launch.handoff.close();
      throw error;
    }
    return launch;
  }

  /** `child_process.spawn`: filtered, isolated and redacted. */
  spawn(command: string, args?: Args, options?: Sieved<childProcess.SpawnOptionsWithoutStdio>): childProcess.ChildProcessWithoutNullStreams;
  spawn(command: string, args: Args, options: Sieved<childProcess.SpawnOptions>): childProcess.ChildProcess;
  spawn(command: string, options: Sieved<childProcess.SpawnOptions>): childProcess.ChildProcess;
  spawn(command: string, args?: Args | childProcess.SpawnOptions, options?: childProcess.SpawnOptions): childProcess.ChildProcess {
    return spawning().spawn(this.#launch(command, ...optional(args, options)));
  }

  /** `child_process.spawnSync`: filtered, isolated and redacted. */
  spawnSync(command: string, args: Args, options: Sieved<childProcess.SpawnSyncOptionsWithStringEncoding>): childProcess.SpawnSyncReturns<string>;
  spawnSync(command: string, args?: Args, options?: Sieved<childProcess.SpawnSyncOptions>): childProcess.SpawnSyncReturns<Buffer>;
  spawnSync(command: string, options: Sieved<childProcess.SpawnSyncOptions>): childProcess.SpawnSyncReturns<string | Buffer>;
  spawnSync(command: string, args?: Args | childProcess.SpawnSyncOptions, options?: childProcess.SpawnSyncOptions): childProcess.SpawnSyncReturns<string | Buffer> {
    return spawning().spawnSync(this.#launch(command, ...optional(args, options)));
  }

  /** `child_process.execFile` as `util.promisify` gives it: filtered, isolated and redacted. */
  execFile(file: string, args: Args, options: Sieved<CaptureOptions> & { encoding: "buffer" | null }): Running<Buffer>;
  execFile(file: string, args?: Args | Sieved<CaptureOptions>, options?: Sieved<CaptureOptions>): Running<string>;
  execFile(file: string, args?: Args | CaptureOptions, options?: CaptureOptions): Promise<Captured<string | Buffer>> {
    const [words, chosen] = optional(args, options);
    try {
      const child = this.spawn(file, words, { ...chosen, stdio: "pipe" });
      return Object.assign(spawning().capture(child, chosen), { child });
    } catch (error) {
      return Promise.reject(error);
    }
  }
}

/** Node lets the arguments be left out before the options. */
function optional<T extends object>(args: Args | T | undefined, options: T | undefined): [Args, T] {
  return Array.isArray(args) ? [args, options ?? ({} as T)] : [[], (args as T | undefined) ?? options ?? ({} as T)];
}
