import { Grant } from "./grant.js";
import { Handle } from "./native.js";
import { Policy } from "./policy.js";
import type { Alert, ManifestChange, Linted, Lock } from "./reports.js";
import { type AuditSink, type Env, filePath, pairs, type Path, warn } from "./values.js";

/** How a harness folder is used. */
export interface ProjectsOptions {
  /** What the child may inherit from this process. The built-in policy by default. */
  policy?: Policy;
  /** `audit.jsonl` in the state folder by default. */
  audit?: AuditSink;
  /** Called with each alert, beside Telegram and the webhook. */
  onAlert?: (alert: Alert) => unknown;
  /** Where locks and trust are kept: by default, the folder that the command and every SDK use for this user. */
  stateDir?: Path;
  /** In place of `VERCEL_TOKEN`. */
  vercelToken?: string;
  /** Alerts are posted here as JSON. In place of `ENVSIEVE_ALERT_WEBHOOK`. */
  webhook?: string;
  /** The URL of Vercel's API: HTTPS or loopback only. Never taken from the environment. */
  vercelApi?: string;
  /** The URL of Telegram's API, with the same limits as `vercelApi`. */
  telegramApi?: string;
  /** The ids of the Telegram users who may clear a lock. By default, everyone in the chat. */
  telegramUsers?: readonly number[];
  /** Which runs lock their project after an authentication failure. With `failure`, a run that exited 0 does not. */
  lockOn?: "always" | "failure" | "never";
  /**
   * How long a lock lasts, and how long before an alert about a missing variable is repeated: seconds, or text such as
   * `30m`. An hour by default.
   */
  lockFor?: number | string;
  /** Ends a grant's `run` or `spawn` when its project is locked. */
  stopOnLock?: boolean;
}

/** Which project to resolve, and for which run. */
export interface RunRequest {
  /** By default, the project whose `workdir` in `projects.json` covers `workdir`. */
  projectSlug?: string;
  /** For the audit log. A random one by default. */
  runId?: string;
  /** The work tree. */
  workdir?: Path;
  /** Values for this run alone, such as write-only ones. They win over Vercel's. */
  values?: Env;
  /** Takes granted names from this process's environment. These override Vercel's values, and `values` overrides both. */
  fromEnv?: boolean;
  /** Never calls Vercel, so the manifest needs none of its fields. */
  offline?: boolean;
  /** Refuse any manifest but the one with this digest. */
  pin?: string;
  /** For the audit record. */
  actorRole?: string;
}

/** How to write or refresh a manifest. */
export interface Update {
  /** The text of `vercel env ls --format json`, in place of the API. */
  raw?: string;
  /** Says that `raw` lists every name of the target, shared ones too. Without this, a refresh from `raw` removes no name. */
  complete?: boolean;
  /** Also removes a name marked `blocker` once Vercel no longer has it. By default such a name stays. */
  dropBlockers?: boolean;
  /** The target whose names are added. `production` by default. */
  target?: "production" | "preview" | "development";
  /** Returns the changes, and writes nothing. */
  dryRun?: boolean;
}

/** The options as the addon reads them. */
function snakeCase(options: object): object {
  const rename = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([key, value]) => [rename(key), value instanceof URL ? filePath(value) : value]));
}

function warnOfFailures(changes: ManifestChange[]): ManifestChange[] {
  warn(changes.flatMap(({ slug, problems }) => problems.map(({ message }) => `${slug}: ${message}`)));
  return changes;
}

/** A harness folder: `env-manifests/`, and perhaps `projects.json`. */
export class Projects {
  readonly #handle: Handle;

  constructor(folder: Path = ".harness", { policy, audit, onAlert, lockFor, ...settings }: ProjectsOptions = {}) {
    const fields = { folder: filePath(folder), settings: snakeCase({ ...settings, lockFor: lockFor?.toString() }), env: pairs(process.env) };
    this.#handle = Handle.package({ audit, onAlert }).call("projects", fields, policy && Policy.handle(policy));
  }

  /** Loads one manifest and fetches its granted names. Close the grant when the run is over. */
  resolveForRun(request: RunRequest): Promise<Grant>;
  resolveForRun(projectSlug: string, runId?: string, more?: RunRequest): Promise<Grant>;
  async resolveForRun(first: RunRequest | string, runId?: string, more?: RunRequest): Promise<Grant> {
    const { values = {}, ...request } = typeof first === "string" ? { ...more, projectSlug: first, runId } : first;
    if ("pin" in request) request.pin = String(request.pin);
    return new Grant(await this.#handle.callLater("resolve", { request: snakeCase(request), values: pairs(values) }));
  }

  /** Writes a new manifest, or one for each project in `projects.json` that has none. */
  async init(slug?: string, { raw, ...update }: Update & { team?: string; project?: string; repo?: string } = {}): Promise<ManifestChange[]> {
    return warnOfFailures(await this.#handle.callLater("init", { update: snakeCase({ slug, ...update }), raw }));
  }

  /** Adds new names as unreviewed and drops those that are known to be gone. Of several projects, one that fails has its `error` set. */
  async refresh(slug?: string, { raw, ...update }: Update = {}): Promise<ManifestChange[]> {
    return warnOfFailures(await this.#handle.callLater("refresh", { update: snakeCase({ slug, ...update }), raw }));
  }

  /** Checks every manifest, and lists what is still unreviewed. */
  lint(): Linted[] {
    return this.#handle.call("lint");
  }

  /** The projects that an authentication failure has locked. */
  locks(): Lock[] {
    return this.#handle.call("locks");
  }

  /** Returns whether the project was locked. */
  unlock(slug: string): boolean {
    return this.#handle.call("unlock", { slug });
  }

  /** Waits up to 15 seconds for Telegram commands. Returns the next offset, and the projects unlocked. */
  async listenOnce(offset = 0): Promise<[number, string[]]> {
    return this.#handle.callLater("listen_once", { offset });
  }
}
