/** `node:child_process`, with the child run through the `envsieve` binary. */

import * as childProcess from "node:child_process";
import { constants } from "node:os";
import { EnvsieveError } from "./error.js";
import { binary, type Handle } from "./native.js";
import type { Conclusion } from "./reports.js";
import { filePath, warn } from "./values.js";

type Options = childProcess.CommonSpawnOptions & childProcess.MessagingOptions;

/** One child, from its plan to its end. */
export class Run<T extends Options> {
  readonly #handle: Handle;
  readonly #options: T;
  readonly #streams: unknown[];
  readonly #descriptor: number | null;
  /** The command line that the caller asked for, with its secrets masked. */
  readonly #shown: [string, ...string[]];

  /** `plan` applies the policy to the command and writes the audit record. */
  constructor(plan: (command: object) => Handle, command: string, args: readonly string[], options: T) {
    const { shell, argv0, cwd, uid, gid } = options;
    const words = (shell ? [shell === true ? "/bin/sh" : shell, "-c", [command, ...args].join(" ")] : [command, ...args]).map(String);
    if (words.some((word) => word.includes("\0"))) throw new TypeError("an argument holds a NUL byte");
    const stdio = options.stdio ?? "pipe";
    const streams = typeof stdio === "string" ? [stdio, stdio, stdio] : [...stdio];
    streams.length = Math.max(streams.length, 3);
    const channel = streams.indexOf("ipc");
    if (channel === 1 || channel === 2) throw new EnvsieveError("usage", 'stdout and stderr are masked, so "ipc" must come after them');

    this.#handle = plan({
      words,
      argv0,
      supervisor: binary,
      cwd: cwd ? filePath(cwd) : undefined,
      may_change_user: (uid ?? gid ?? null) !== null,
      node_channel: channel < 0 ? undefined : [channel, options.serialization ?? "json"],
      node_pipes: streams.flatMap((stream, index) => (index > 2 && (stream === "pipe" || stream === "overlapped") ? [index] : [])),
    });
    const [descriptor, notices] = this.#handle.call<[number | null, string[]]>("ticket");
    warn(notices);
    this.#shown = this.#handle.call("mask", { words });
    this.#descriptor = descriptor;
    this.#options = options;
    this.#streams = streams;
  }

  /**
   * Starts the `envsieve` binary with `start`. If the binary cannot start the child, calls `start` again with arguments
   * that fail with a matching errno, so that Node reports the error in its usual way.
   */
  #start<R extends { pid?: number | undefined }>(start: (file: string, args: string[], options: T) => R, discard: (started: R) => void): R {
    const options = { ...this.#options, shell: false, argv0: "envsieve", env: {}, stdio: [...this.#streams, this.#descriptor] };
    const started = this.#descriptor === null ? undefined : start(binary, ["__spawn", String(this.#streams.length)], options);
    const errno = this.#handle.call<number | null>("failure");
    if (started && errno === null) return started;
    if (started) discard(started);
    const { EACCES, E2BIG, ENOTDIR } = constants.errno;
    if (errno === E2BIG) return start(binary, ["x".repeat(8 << 20)], { ...options, stdio: this.#streams });
    const unrunnable = errno === EACCES ? "/" : errno === ENOTDIR ? `${binary}/file` : `${binary}.absent`;
    return start(unrunnable, [], { ...options, stdio: this.#streams });
  }

  /** Like `spawn`, but leaves it to the caller to conclude the run. */
  spawnOnly(): childProcess.ChildProcess {
    const child = this.#start(childProcess.spawn, (failed) => failed.on("error", () => {}).stdio.forEach((stream) => stream?.destroy()));
    (child.stdio as unknown[] | undefined)?.splice(this.#streams.length);
    return Object.assign(child, { spawnfile: this.#shown[0], spawnargs: this.#shown });
  }

  spawn(): childProcess.ChildProcess {
    const child = this.spawnOnly();
    const conclude = (code: number | null): void => {
      try {
        this.#conclude(code);
      } catch (error) {
        warn([String(error)]);
      }
    };
    if (child.pid === undefined) conclude(null);
    return child.once("exit", conclude);
  }

  spawnSync(): childProcess.SpawnSyncReturns<string | Buffer> {
    const result = this.#start(childProcess.spawnSync, () => {});
    (result.output as unknown[] | null)?.splice(this.#streams.length);
    if (result.error) {
      const [path, ...spawnargs] = this.#shown;
      const syscall = `spawnSync ${path}`;
      const { code, errno } = result.error as NodeJS.ErrnoException;
      result.error = Object.assign(new Error(`${syscall} ${code}`), { errno, code, syscall, path, spawnargs });
    }
    this.#conclude(result.status);
    return result;
  }

  #conclude(code: number | null): void {
    warn(this.#handle.call<Conclusion | null>("conclude", { exit_code: code })?.notices ?? []);
  }

  /** Concludes the run on a worker thread, because the end of a project's run may send an alert over the network. */
  async concludeLater(code: number | null): Promise<Conclusion> {
    const conclusion = await this.#handle.callLater<Conclusion>("conclude", { exit_code: code });
    warn(conclusion.notices);
    return conclusion;
  }
}

/** What a child wrote, redacted. */
export interface Captured<T> {
  stdout: T;
  stderr: T;
}

/** As for `child_process.execFile`. */
export interface CaptureOptions extends childProcess.SpawnOptions {
  encoding?: BufferEncoding | "buffer" | null;
  maxBuffer?: number;
}

/** Collects a child's output as `child_process.execFile` does. `execFile` itself cannot pass the plan's descriptor on. */
export function capture(
  child: childProcess.ChildProcess,
  { encoding = "utf8", maxBuffer = 1024 * 1024, killSignal, timeout }: CaptureOptions,
): Promise<Captured<string | Buffer>> {
  let failure: Error | undefined;
  // The streams are destroyed because a process that the child left behind could hold them open for ever.
  const giveUp = (): void => {
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.kill(killSignal);
  };
  const gather = (name: "stdout" | "stderr"): (() => string | Buffer) => {
    const chunks: Buffer[] = [];
    let size = 0;
    child[name]?.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= maxBuffer) return;
      failure ??= Object.assign(new RangeError(`${name} maxBuffer length exceeded`), { code: "ERR_CHILD_PROCESS_STDIO_MAXBUFFER" });
      giveUp();
    });
    return () => {
      const all = Buffer.concat(chunks, Math.min(size, maxBuffer));
      return encoding === null || encoding === "buffer" ? all : all.toString(encoding);
    };
  };
  const [stdout, stderr] = [gather("stdout"), gather("stderr")];
  const timer = timeout ? setTimeout(giveUp, timeout) : undefined;
  child.on("error", (error) => {
    failure ??= error;
    giveUp();
  });
  return new Promise((resolve, reject) => {
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      const output = { stdout: stdout(), stderr: stderr() };
      if (!failure && code === 0) return resolve(output);
      const cmd = child.spawnargs.join(" ");
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${output.stderr}`), { code, killed: child.killed, signal });
      reject(Object.assign(failure, { cmd }, output));
    });
  });
}
