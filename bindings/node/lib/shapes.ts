/** Result types written by hand. The generated ones are in `reports.ts`. */

import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Env } from "./values.js";

import type { Withheld } from "./reports.js";

/** The entries fit `@kubernetes/client-node`'s types as they are. */
export interface Inheritance {
  env: { name: string; value?: string; valueFrom?: object }[];
  envFrom: object[];
  volumes: { name: string }[];
  volumeMounts: { name: string; mountPath: string }[];
  withheld: Withheld[];
}

/** Empty if the hook has no opinion. It never allows a call, which would skip the user's own permission prompt. */
export interface HookAnswer {
  hookSpecificOutput?:
    | { hookEventName: "PreToolUse"; permissionDecision: "deny"; permissionDecisionReason: string }
    | { hookEventName: "PostToolUse"; updatedToolOutput: unknown };
  /** `systemMessage`, `continue` and `stopReason` are set only when a tool's result could not be masked. */
  systemMessage?: string;
  continue?: boolean;
  stopReason?: string;
}

/** The option through which the Claude Agent SDK starts Claude Code. */
export interface AgentSpawner {
  spawnClaudeCodeProcess(request: { command: string; args: string[]; cwd?: string; env: Env; signal?: AbortSignal }): ChildProcessWithoutNullStreams;
}
