// Run by test_sdks.py: the real Sandcastle, with providers that run on this machine.
import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { inspect } from "node:util";
import { claudeCode, createBindMountSandboxProvider, createSandbox } from "@ai-hero/sandcastle";
import { vercel } from "@ai-hero/sandcastle/sandboxes/vercel";
import { Projects, sandcastle } from "envsieve";

const { url, SHOP } = JSON.parse(process.env.GIVEN);
delete process.env.GIVEN;
const KEY = SHOP.ANTHROPIC_API_KEY;
execSync("git init -q && git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m one", { cwd: "tree" });
const grant = await new Projects(".harness", { vercelApi: url }).resolveForRun({ projectSlug: "shop", workdir: "tree" });

// An agent that is given to the sandbox later has its transcript captured, with its secrets masked.
for (const folder of ["bin", "inside", "sessions"]) mkdirSync(folder);
writeFileSync("bin/claude", `#!/bin/sh
folder=${resolve("inside")}/$(printf %s "$PWD" | tr -c A-Za-z0-9 -); mkdir -p "$folder"
echo "{\\"text\\":\\"$ANTHROPIC_API_KEY\\"}" > "$folder/s1.jsonl"
echo '{"type":"system","subtype":"init","session_id":"s1"}'
echo '{"type":"result","result":"<promise>COMPLETE</promise>"}'`, { mode: 0o755 });
const local = createBindMountSandboxProvider({
  name: "local",
  create: async ({ worktreePath }) => ({
    worktreePath,
    async exec(command, { stdin, onLine, cwd = worktreePath } = {}) {
      const env = { PATH: `${resolve("bin")}:${process.env.PATH}`, HOME: resolve("inside") };
      const { stdout, stderr, status } = spawnSync("sh", ["-c", command], { input: stdin, cwd, env, encoding: "utf8" });
      if (onLine) stdout.split("\n").forEach(onLine);
      return { stdout, stderr, exitCode: status };
    },
    copyFileOut: async (from, to) => copyFileSync(from, to),
    close: async () => {},
  }),
});
const sandbox = await createSandbox(sandcastle(grant, { branch: "work", sandbox: local }));
const sessionStorage = { hostProjectsDir: resolve("sessions"), sandboxProjectsDir: resolve("inside") };
await sandbox.run({ agent: claudeCode("sonnet", { sessionStorage }), prompt: "go" });
await sandbox.close();
const transcript = readdirSync("sessions", { recursive: true }).find((name) => name.endsWith("s1.jsonl"));
assert.deepEqual(JSON.parse(readFileSync(`sessions/${transcript}`, "utf8")), { text: "[redacted:ANTHROPIC_API_KEY]" });

// A remote provider gets the grant through its API, and no command's input holds it.
const [created, commands] = [[], []];
const create = async ({ env }) => {
  created.push(env);
  return { exec: async (...call) => (commands.push(call), { stdout: KEY, stderr: "", exitCode: 0 }) };
};
const remote = sandcastle(grant, { sandbox: { ...vercel(), create } }).sandbox;
const { stdout } = await (await remote.create({ env: remote.env })).exec("true");
assert.deepEqual([created, commands, stdout], [[SHOP], [["true", {}]], "[redacted:ANTHROPIC_API_KEY]"]);

// A line that ends like the start of a password is held back, and then passed on whole.
const values = { ANTHROPIC_API_KEY: "correct horse battery staple 2027" };
const worded = await new Projects(".harness", { vercelApi: url }).resolveForRun({ projectSlug: "shop", workdir: "tree", values });
const [said, heard] = [["say correct horse battery", "again", "correct horse battery"], []];
const exec = async (_, { onLine }) => (said.forEach((line) => onLine(line)), { stdout: "", stderr: "", exitCode: 0 });
const talking = sandcastle(worded, { sandbox: { ...vercel(), create: async () => ({ exec }) } }).sandbox;
await (await talking.create({ env: talking.env })).exec("true", { onLine: (line) => heard.push(line) });
assert.deepEqual(heard, said);

// In a launcher that has only the config file, Vercel's provider has no token, and the error says so.
delete process.env.VERCEL_TOKEN;
const failing = { ...vercel(), create: async ({ env }) => Promise.reject(Object.assign(new Error(`bad request: ${KEY}`), { env })) };
const error = await sandcastle(grant.configFile(), { sandbox: failing, cwd: "tree" }).sandbox.create({ env: SHOP }).catch((error) => error);
assert.match(error.message, /needs VERCEL_TOKEN.*in the orchestrator itself/);
assert.ok(!inspect(error).includes(KEY));
grant.close();
console.log("done");
