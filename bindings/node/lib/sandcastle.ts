/**
 * Sandcastle's providers put `sandbox.env` on their command line, from where it reaches `ps`, logs
 * and errors. So the provider is started with no variable at all, and each command in the sandbox
 * reads them from the first line of its standard input.
 */

import { EnvsieveError, guarded } from "./error.js";
import { Grant } from "./grant.js";
import { native } from "./native.js";
import { Policy } from "./policy.js";
import type { Redactor } from "./redactor.js";
import { filePath, type Path } from "./values.js";

type Variables = Readonly<Record<string, string>>;

interface Handle {
  exec(command: string, options?: { stdin?: string; onLine?: (line: string) => void }): Promise<{ stdout: string; stderr: string }>;
}

interface Provider {
  tag?: string;
  env: Variables;
  create(options: { env: Variables }): Promise<Handle>;
}

interface RunOptions {
  agent: { env: Variables };
  sandbox: { env: Variables };
  cwd?: string;
}

const refuse = (message: string): EnvsieveError => new EnvsieveError("sandcastle-refused", message);

const READ_VARIABLES = `IFS= read -r envsieve_line; envsieve_break='\n'; eval "$envsieve_line"; unset envsieve_line envsieve_break\n`;

/** One line of shell that exports `env`. The provider chooses `HOME` itself. */
function exportLine(env: Variables): string {
  const quote = (value: string): string => `'${value.replaceAll("'", `'\\''`).replaceAll("\n", `'"$envsieve_break"'`)}'`;
  const entries = Object.entries(env).filter(([name]) => name !== "HOME");
  if (!entries.every(([name]) => /^[A-Za-z_]\w*$/.test(name))) throw refuse("a granted name is not one that a shell can export");
  return `${entries.map(([name, value]) => `export ${name}=${quote(value)};`).join(" ")}\n`;
}

function sealed(handle: Handle, env: Variables, newRedactor: () => Redactor): Handle {
  const line = exportLine(env);
  const exec: Handle["exec"] = async (command, { stdin = "", onLine, ...options } = {}) => {
    const redactor = newRedactor();
    const masked = onLine && { onLine: (text: string) => onLine(redactor.push(`${text}\n`).toString().slice(0, -1)) };
    try {
      const result = await handle.exec(READ_VARIABLES + command, { ...options, ...masked, stdin: line + stdin });
      return { ...result, stdout: redactor.redact(result.stdout), stderr: redactor.redact(result.stderr) };
    } finally {
      redactor.finish();
    }
  };
  // An interactive session would have neither the variables nor the redactor.
  return Object.assign(Object.create(handle), { exec, interactiveExec: undefined });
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
 * Turns options for Sandcastle's `run` or `createSandbox` into ones that carry a grant, or the
 * config file's, as `sandbox.env`. It throws if `.sandcastle/.env` would add to that, or if a name
 * is given twice. With a config file, `policy` is the base policy that says what else may pass.
 */
export function sandcastle<T extends RunOptions>(source: Grant | Path, options: T, policy?: Policy): T & { cwd: string } {
  const provider = options.sandbox as Provider;
  if (provider.tag === "none") throw refuse("noSandbox() passes on all of process.env");
  const [agentNames, sandboxNames] = [Object.keys(options.agent.env), Object.keys(provider.env)];
  const cwd = options.cwd ?? (source instanceof Grant ? source.workdir : null) ?? process.cwd();
  const granted = source instanceof Grant ? source.env : readConfig(source);
  let newRedactor: () => Redactor;
  if (source instanceof Grant) {
    guarded(() => Grant.native(source).checkTree(cwd, agentNames, sandboxNames));
    newRedactor = () => source.redactor();
  } else {
    const base = policy ?? Policy.default();
    guarded(() => native.checkSandcastle(Policy.native(base), cwd, Object.keys(granted), agentNames, sandboxNames));
    // A denied value is masked unless it is plainly harmless, which is the rule for a grant.
    const masking = Policy.parse(`version = 1\nenv.deny = ${JSON.stringify(Object.keys(granted))}`);
    newRedactor = () => masking.redactor({ ...process.env, ...granted }, { maskAssignments: true });
  }
  const create: Provider["create"] = async (given) => {
    exportLine(given.env);
    return sealed(await provider.create({ ...given, env: {} }), given.env, newRedactor);
  };
  // A captured session is a transcript on the host's disk, which no redactor has seen.
  const agent = { ...options.agent, captureSessions: false };
  return { ...options, cwd, agent, sandbox: { ...provider, env: { ...provider.env, ...granted }, create } };
}
