/** `node:child_process`, with the child run through the `envsieve` binary. */

import * as childProcess from "node:child_process";
import { constants } from "node:os";
import { EnvsieveError, guarded } from "./error.js";
import { binary, type NativeHandoff } from "./native.js";
import { filePath, warn } from "./values.js";

type Options = childProcess.CommonSpawnOptions;

/** Decides and audits the run of `program`. */
export type Planner = (program: string, cwd: string | undefined) => NativeHandoff;

export interface Launch<T extends Options> {
  file: string;
  args: string[];
  options: T;
  /** The command line that the caller asked for, with its secrets masked. */
  shown: [string, ...string[]];
  handoff: NativeHandoff;
}

export function prepare<T extends Options>(plan: Planner, command: string, args: readonly string[], options: T): Launch<T> {
  if (process.platform === "win32") {
    throw new EnvsieveError("unsupported", "the spawn helpers need Linux or macOS: use filter() and redactor()");
  }
  const { shell, argv0, cwd, stdio = "pipe" } = options;
  const program = shell ? (shell === true ? "/bin/sh" : shell) : command;
  const words = (shell ? ["-c", [command, ...args].join(" ")] : args).map(String);
  if ([program, ...words].some((word) => word.includes("\0"))) throw new TypeError("an argument holds a NUL byte");

  const handoff = plan(program, cwd ? filePath(cwd) : undefined);
  const { descriptor, failure, notices, shown } = guarded(() => handoff.ticket([program, ...words]));
  warn(notices);
  const streams = typeof stdio === "string" ? [stdio, stdio, stdio] : [...stdio];
  streams.length = Math.max(streams.length, 3);
  // Node reports a program that cannot be run in its own way, once it fails to run one.
  const unrunnable = failure === constants.errno.EACCES ? "/" : `${binary}.absent`;
  return {
    file: failure === undefined ? binary : unrunnable,
    args: ["__spawn", String(streams.length), "--", argv0 ?? program, ...words],
    options: { ...options, shell: false, argv0: "envsieve", env: {}, stdio: [...streams, descriptor] },
    shown: shown as Launch<T>["shown"],
    handoff,
  };
}

/** The caller closes the handoff. */
export function start({ file, args, options, shown }: Launch<childProcess.SpawnOptions>): childProcess.ChildProcess {
  const child = childProcess.spawn(file, args, options);
  (child.stdio as unknown[] | undefined)?.pop();
  return Object.assign(child, { spawnfile: shown[0], spawnargs: shown });
}

export function spawn(launch: Launch<childProcess.SpawnOptions>): childProcess.ChildProcess {
  try {
    return start(launch);
  } finally {
    launch.handoff.close();
  }
}

export function spawnSync(launch: Launch<childProcess.SpawnSyncOptions>): childProcess.SpawnSyncReturns<string | Buffer> {
  try {
    const result = childProcess.spawnSync(launch.file, launch.args, launch.options);
    (result.output as unknown[] | null)?.pop();
    if (result.error) {
      const [path, ...spawnargs] = launch.shown;
      const syscall = `spawnSync ${path}`;
      const { code, errno } = result.error as NodeJS.ErrnoException;
      result.error = Object.assign(new Error(`${syscall} ${code}`), { errno, code, syscall, path, spawnargs });
    }
    return result;
  } finally {
    launch.handoff.close();
  }
}

export interface Captured<T> {
  stdout: T;
  stderr: T;
}

export interface CaptureOptions extends childProcess.SpawnOptions {
  encoding?: BufferEncoding | "buffer" | null;
  maxBuffer?: number;
}

/** `child_process.execFile` cannot pass a descriptor on, so this gathers the output as it does. */
export function capture(
  child: childProcess.ChildProcess,
  { encoding = "utf8", maxBuffer = 1024 * 1024, killSignal }: CaptureOptions,
): Promise<Captured<string | Buffer>> {
  let failure: Error | undefined;
  const gather = (name: "stdout" | "stderr"): (() => string | Buffer) => {
    const chunks: Buffer[] = [];
    let size = 0;
    child[name]?.on("data", (chunk: Buffer) => {
      if (size <= maxBuffer) chunks.push(chunk);
      size += chunk.length;
      if (size <= maxBuffer || failure) return;
      const code = "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      failure = Object.assign(new RangeError(`${name} maxBuffer length exceeded`), { code });
      child.kill(killSignal);
    });
    return () => {
      const all = Buffer.concat(chunks, Math.min(size, maxBuffer));
      return encoding === null || encoding === "buffer" ? all : all.toString(encoding);
    };
  };
  const [stdout, stderr] = [gather("stdout"), gather("stderr")];
  child.on("error", (error) => (failure ??= error));
  // After a time-out, something that the child left behind must not keep the promise waiting.
  child.on("exit", () => child.killed && setTimeout(() => [child.stdout, child.stderr].map((one) => one?.destroy()), 100).unref());
  return new Promise((resolve, reject) => {
    child.on("close", (code, signal) => {
      const output = { stdout: stdout(), stderr: stderr() };
      if (!failure && code === 0) return resolve(output);
      const cmd = child.spawnargs.join(" ");
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${output.stderr}`), { code, killed: child.killed, signal });
      reject(Object.assign(failure, { cmd }, output));
    });
  });
}
