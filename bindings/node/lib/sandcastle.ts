/**
 * Sandcastle's local providers put `sandbox.env` on their command line, from where it reaches `ps`, logs and errors. A
 * local provider is therefore started with no variables, and each command in the sandbox reads them from the first line
 * of its standard input. A remote provider needs the opposite: it sends `sandbox.env` to its API, but writes each
 * command's standard input to a file.
 */

import { EnvsieveError } from "./error.js";
import { Grant } from "./grant.js";
import { Policy } from "./policy.js";
import { Redactor } from "./redactor.js";
import type { Alert } from "./reports.js";
import { filePath, pairs, type Path, warn } from "./values.js";

type Variables = Readonly<Record<string, string>>;

interface Handle {
  exec(command: string, options?: { stdin?: string; onLine?: (line: string) => void }): Promise<{ stdout: string; stderr: string; exitCode: number }>;
  close(): Promise<void>;
}

interface Provider {
  tag?: string;
  name?: string;
  env: Variables;
  create(options: { env: Variables }): Promise<Handle>;
}

interface RunOptions {
  /** Absent in the options for `createSandbox`. */
  agent?: { env: Variables };
  sandbox: { env: Variables };
  cwd?: string;
}

const refuse = (message: string): EnvsieveError => new EnvsieveError("sandcastle-refused", message);

const READ_VARIABLES = `IFS= read -r envsieve_line; envsieve_break='\n'; eval "$envsieve_line"; unset envsieve_line envsieve_break\n`;

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** One line of shell that exports `env`. The provider chooses `HOME` itself. */
function exportLine(env: Variables): string {
  const onOneLine = (value: string): string => quote(value).replaceAll("\n", `'"$envsieve_break"'`);
  const entries = Object.entries(env).filter(([name]) => name !== "HOME");
  if (!entries.every(([name]) => /^[A-Za-z_]\w*$/.test(name))) throw refuse("a granted name is not one that a shell can export");
  return `${entries.map(([name, value]) => `export ${name}=${onOneLine(value)};`).join(" ")}\n`;
}

/** `handle`, with all that its commands print masked. */
function masking(handle: Handle, newRedactor: () => Redactor): Handle {
  const exec: Handle["exec"] = async (command, { onLine, ...options } = {}) => {
    const redactor = newRedactor();
    // The redactor holds back the end of a line if a password may go on in the next one.
    let unfinished = Buffer.alloc(0);
    const passOn = (bytes: Buffer): void => {
      unfinished = Buffer.concat([unfinished, bytes]);
      for (let end = unfinished.indexOf("\n"); end >= 0; end = unfinished.indexOf("\n")) {
        onLine?.(unfinished.toString("utf8", 0, end));
        unfinished = unfinished.subarray(end + 1);
      }
    };
    const masked = onLine && { onLine: (text: string) => passOn(redactor.push(`${text}\n`)) };
    try {
      const result = await handle.exec(command, { ...options, ...masked });
      return { ...result, stdout: redactor.redact(result.stdout), stderr: redactor.redact(result.stderr) };
    } finally {
      passOn(redactor.finish());
    }
  };
  // `interactiveExec` is removed, because its output would bypass the redactor.
  return Object.assign(Object.create(handle), { exec, interactiveExec: undefined });
}

async function createLocal(provider: Provider, given: { env: Variables }, newRedactor: () => Redactor): Promise<Handle> {
  const line = exportLine(given.env);
  const handle = await provider.create({ ...given, env: {} });
  const exec: Handle["exec"] = (command, { stdin = "", ...options } = {}) => handle.exec(READ_VARIABLES + command, { ...options, stdin: line + stdin });
  // Sandcastle copies session transcripts to the host's disk with `copyFileOut`, so the copy is redacted.
  const copyFileOut = async (sandboxPath: string, hostPath: string): Promise<void> => {
    const { stdout, exitCode } = await handle.exec(`base64 < ${quote(sandboxPath)}`);
    if (exitCode !== 0) throw refuse(`cannot read ${sandboxPath} in the sandbox`);
    const redactor = newRedactor();
    const content = Buffer.concat([redactor.push(Buffer.from(stdout, "base64")), redactor.finish()]);
    const fs: typeof import("node:fs/promises") = require("node:fs/promises");
    await fs.mkdir(require("node:path").dirname(hostPath), { recursive: true });
    // A resumed session replaces its earlier transcript, which a full disk must not cut short.
    const draft = `${hostPath}.${require("node:crypto").randomUUID()}.tmp`;
    try {
      await fs.writeFile(draft, content);
      await fs.rename(draft, hostPath);
    } finally {
      await fs.rm(draft, { force: true });
    }
  };
  return masking(Object.assign(Object.create(handle), { exec, copyFileOut }), newRedactor);
}

async function createRemote(provider: Provider, given: { env: Variables }, newRedactor: () => Redactor): Promise<Handle> {
  try {
    return masking(await provider.create(given), newRedactor);
  } catch (error) {
    // The original error is dropped, because it may hold the request and therefore the variables.
    const redactor = newRedactor();
    const why = redactor.redact(error instanceof Error ? error.message : String(error));
    redactor.finish();
    const lacksToken = provider.name === "vercel" && !process.env.VERCEL_TOKEN && !process.env.VERCEL_OIDC_TOKEN;
    const help = "\n  help: it needs VERCEL_TOKEN, which no project run gets. Call sandcastle(grant, options) in the orchestrator itself";
    throw refuse(`the ${provider.name} provider could not start: ${why}${lacksToken ? help : ""}`);
  }
}

/**
 * Wraps `handle` so that closing it has the grant check for an authentication failure. If the agent failed, its last
 * output is checked too, since Sandcastle logs that only later, or to a file of the caller's choice.
 */
function reporting(handle: Handle, grant: Grant): Handle {
  let lastAgent: { tail: string; exit_code?: number } = { tail: "" };
  const exec: Handle["exec"] = async (command, options) => {
    const result = await handle.exec(command, options);
    // Sandcastle passes `onLine` only when it runs the agent.
    if (options?.onLine) {
      const lastLine = result.stdout.trimEnd().split("\n").at(-1);
      lastAgent = { tail: result.exitCode === 0 ? "" : `${lastLine}\n${result.stderr}`, exit_code: result.exitCode };
    }
    return result;
  };
  const close = async (): Promise<void> => {
    try {
      const alert = await Grant.handle(grant).callLater<Alert | null>("check_output", lastAgent);
      warn(alert?.undelivered ?? []);
    } finally {
      await handle.close();
    }
  };
  return Object.assign(Object.create(handle), { exec, close });
}

function readConfig(path: Path): Variables {
  const text: string = require("node:fs").readFileSync(filePath(path), "utf8");
  try {
    return { ...JSON.parse(text).agent.env };
  } catch {
    // The parser's own message would quote the text.
    throw refuse("the config file is not one that envsieve wrote");
  }
}

/**
 * Returns options for Sandcastle's `run` or `createSandbox` whose `sandbox.env` holds the granted variables. `source`
 * is a grant, or the path of a grant's config file. Throws if `.sandcastle/.env` would add variables, or if a name is
 * given twice. With a config file, `policy` is the base policy that says what else may pass.
 */
export function sandcastle<T extends RunOptions>(source: Grant | Path, options: T, policy?: Policy): T & { cwd: string } {
  const provider = options.sandbox as Provider;
  if (provider.tag === "none") throw refuse("noSandbox() passes on all of process.env");
  const names = { agent: Object.keys(options.agent?.env ?? {}), sandbox: Object.keys(provider.env) };
  const cwd = options.cwd ?? (source instanceof Grant ? source.workdir : null) ?? process.cwd();
  const granted = source instanceof Grant ? source.env : readConfig(source);
  let newRedactor: () => Redactor;
  if (source instanceof Grant) {
    Grant.handle(source).call("check_tree", { tree: cwd, names });
    newRedactor = () => source.redactor();
  } else {
    const base = Policy.handle(policy ?? Policy.default());
    newRedactor = () => new Redactor(base.call("adopt_config", { own: pairs(process.env), granted: pairs(granted), tree: cwd, names }));
    newRedactor().finish();
  }
  const start = provider.tag === "isolated" ? createRemote : createLocal;
  const create: Provider["create"] = async (given) => {
    const handle = await start(provider, given, newRedactor);
    // A launcher that has only the config file runs inside a project run, which checks the output when it ends.
    return source instanceof Grant ? reporting(handle, source) : handle;
  };
  const agent = options.agent && { agent: { ...options.agent, captureSessions: false } };
  return { ...options, ...agent, cwd, sandbox: { ...provider, env: { ...provider.env, ...granted }, create } };
}
