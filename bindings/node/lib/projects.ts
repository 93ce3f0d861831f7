import { guarded, report, translate } from "./error.js";
import { Grant } from "./grant.js";
import { native, type NativeProjects } from "./native.js";
import { Policy } from "./policy.js";
import type { Alert, Change, Linted, Lock } from "./reports.js";
import { auditArguments, type AuditSink, deliver, type Env, filePath, pairs, type Path, warn } from "./values.js";

export interface ProjectsOptions {
  /** What the child may inherit from this process. The built-in policy by default. */
  policy?: Policy;
  /** `audit.jsonl` in the state folder by default. */
  audit?: AuditSink;
  onAlert?: (alert: Alert) => unknown;
  /** Where locks and trust are kept: the same folder for every host by default. */
  stateDir?: Path;
  /** In place of `VERCEL_TOKEN`. */
  vercelToken?: string;
  /** Alerts are posted here as JSON. In place of `ENVSIEVE_ALERT_WEBHOOK`. */
  webhook?: string;
  /** HTTPS or loopback only. Never taken from the environment. */
  vercelApi?: string;
  telegramApi?: string;
  /** `failure` spares a run that exited 0. */
  lockOn?: "always" | "failure";
}

export interface RunRequest {
  /** By default, the project whose `workdir` in `projects.json` covers `workdir`. */
  projectSlug?: string;
  runId?: string;
  workdir?: Path;
  /** Values for this run alone, such as write-only ones. They win over Vercel's. */
  values?: Env;
  /** Refuse any manifest but the one with this digest. */
  pin?: string;
  actorRole?: string;
}

export interface Update {
  /** The text of `vercel env ls --format json`, in place of the API. */
  raw?: string;
  target?: "production" | "preview" | "development";
  dryRun?: boolean;
}

/** The options as the addon reads them. */
function snakeCase(options: object): string {
  const rename = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const entries = Object.entries(options).map(([key, value]) => [rename(key), value instanceof URL ? filePath(value) : value]);
  return JSON.stringify(Object.fromEntries(entries));
}

/** A harness folder: `env-manifests/`, and perhaps `projects.json`. */
export class Projects {
  readonly #native: NativeProjects;
  readonly #audit: AuditSink | undefined;
  readonly #onAlert: ProjectsOptions["onAlert"];

  constructor(folder: Path = ".harness", { policy, audit, onAlert, ...settings }: ProjectsOptions = {}) {
    const base = policy && Policy.native(policy);
    this.#native = guarded(() => new native.Projects(filePath(folder), snakeCase(settings), pairs(process.env), base, ...auditArguments(audit)));
    this.#audit = audit;
    this.#onAlert = onAlert;
  }

  /** Waits for `work`, then hands the callbacks what it has left for them. */
  async #settle<T>(work: Promise<T> | T): Promise<T> {
    try {
      return await work;
    } catch (error) {
      throw translate(error);
    } finally {
      const alerts = this.#native.alerts();
      try {
        deliver(this.#audit, this.#native);
      } finally {
        const sent = await Promise.allSettled(alerts.map(async (alert) => this.#onAlert?.(JSON.parse(alert))));
        if (sent.some(({ status }) => status === "rejected")) warn(["the onAlert callback failed"]);
      }
    }
  }

  /** Loads one manifest and fetches its granted names. Close the grant when the run is over. */
  resolveForRun(request: RunRequest): Promise<Grant>;
  resolveForRun(projectSlug: string, runId?: string, more?: RunRequest): Promise<Grant>;
  async resolveForRun(first: RunRequest | string, runId?: string, more?: RunRequest): Promise<Grant> {
    const { values = {}, ...request } = typeof first === "string" ? { ...more, projectSlug: first, runId } : first;
    if ("pin" in request) request.pin = String(request.pin);
    const grant = await this.#settle(this.#native.resolve(snakeCase(request), pairs(values)));
    return new Grant(grant, (work) => this.#settle(work));
  }

  /** Writes a new manifest, or one for each project in `projects.json` that has none. */
  async init(slug?: string, { raw, ...update }: Update & { team?: string; project?: string; repo?: string } = {}): Promise<Change[]> {
    return JSON.parse(await this.#settle(this.#native.update(true, snakeCase({ slug, ...update }), raw)));
  }

  /** Adds new names as unreviewed and drops those that are gone, in one manifest or in all. */
  async refresh(slug?: string, { raw, ...update }: Update = {}): Promise<Change[]> {
    return JSON.parse(await this.#settle(this.#native.update(false, snakeCase({ slug, ...update }), raw)));
  }

  lint(): Linted[] {
    return report(() => this.#native.lint());
  }

  locks(): Lock[] {
    return report(() => this.#native.locks());
  }

  /** Returns whether the project was locked. */
  unlock(slug: string): boolean {
    const wasLocked = guarded(() => this.#native.unlock(slug));
    deliver(this.#audit, this.#native);
    return wasLocked;
  }

  /** Waits up to 15 seconds for Telegram commands. Returns the next offset, and the projects unlocked. */
  async listenOnce(offset = 0): Promise<[number, string[]]> {
    return JSON.parse(await this.#settle(this.#native.listenOnce(offset)));
  }
}
