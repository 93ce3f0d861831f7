/** The addon built from `../src`. Reports cross as JSON text. */

export type Pairs = [string, string][];

export interface NativeRedactor {
  belongTo(owner: object): void;
  weak(): string[];
  add(name: string, value: Uint8Array): void;
  push(chunk: Uint8Array, slab: Buffer, start: number): number;
  idle(): number;
  redact(text: Uint8Array): number;
  finish(): number;
  take(into: Buffer): void;
}

export interface NativeHandoff {
  ticket(command: string[]): { descriptor: number; failure?: number; notices: string[]; shown: string[] };
  close(): string;
}

export interface NativePolicy {
  digest(): string;
  pin(digest: string): void;
  records(): string[];
  filter(packed: string, count: number): string;
  explain(env: Pairs): string;
  redactor(env: Pairs, maskAssignments: boolean): NativeRedactor;
  inherit(server: string, container: Optional): string;
  job(server: string, template: string, container: Optional, serverContainer: Optional): string;
  checkWorkload(workload: string): string;
  check(): string;
  diff(newer: NativePolicy): string;
  compile(): Buffer;
  discover(paths: string[]): string;
  hook(event: string, env: Pairs): string;
  handOff(request: {
    program: string;
    cwd: string | undefined;
    env: Pairs;
    set: Pairs;
    parent: Pairs;
    runId: string | undefined;
    maskAssignments: boolean;
  }): NativeHandoff;
}

type Optional = string | undefined;

export interface NativeGrant {
  describe(): string;
  env(): Pairs;
  childEnv(): Pairs;
  redactor(): NativeRedactor;
  configFile(fields: string): string;
  checkTree(tree: string, agent: string[], sandbox: string[]): void;
  folder(cwd: Optional): string;
  expand(command: string[]): string[];
  handOff(program: string, cwd: string): NativeHandoff;
  report(tail: string, exitCode: number | undefined): Promise<string>;
  scan(paths: string[]): Promise<string>;
  close(): void;
}

export interface NativeProjects {
  records(): string[];
  alerts(): string[];
  resolve(request: string, values: Pairs): Promise<NativeGrant>;
  update(isNew: boolean, update: string, raw: Optional): Promise<string>;
  lint(): string;
  locks(): string;
  unlock(slug: string): boolean;
  listenOnce(offset: number): Promise<string>;
}

interface Addon {
  Projects: new (folder: string, settings: string, env: Pairs, policy: NativePolicy | undefined, auditFile: Optional, collect: boolean) => NativeProjects;
  starter(env: Pairs, pod: Optional, container: Optional, presets: string[]): string;
  adoptConfig(policy: NativePolicy, own: Pairs, granted: Pairs, tree: string, agent: string[], sandbox: string[]): NativeRedactor;
  Policy: new (path: Optional, text: Optional, pin: Optional, auditFile: Optional, collect: boolean) => NativePolicy;
}

export const native: Addon = require("../native/envsieve.node");

/** The `envsieve` command, which the spawn helpers run their child through. */
export const binary = `${__dirname}/../native/envsieve`;
