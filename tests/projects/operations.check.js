// Run by test_sdks.py: a grant's spawn, locks that stop runs, and a failure that only Sandcastle's log shows.
import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { claudeCode, createBindMountSandboxProvider, run } from "@ai-hero/sandcastle";
import { Projects, sandcastle } from "envsieve";

const { url, SHOP } = JSON.parse(process.env.GIVEN);
delete process.env.GIVEN;
const alerts = [];
const open = (options) => new Projects(".harness", { vercelApi: url, telegramApi: url, onAlert: (alert) => alerts.push(alert), ...options });
const projects = open({ lockFor: "30m", stopOnLock: true });
const grant = await projects.resolveForRun({ projectSlug: "shop", workdir: "tree" });

const waiting = grant.spawn("sh", ["-c", "echo started; sleep 60"]);
await once(waiting.stdout, "data");
const failing = grant.spawn("sh", ["-c", "echo $ANTHROPIC_API_KEY: Invalid API key"]);
assert.equal(await text(failing.stdout), "[redacted:ANTHROPIC_API_KEY]: Invalid API key\n");
assert.deepEqual([await failing.alert], alerts);
assert.deepEqual([await waiting.alert, waiting.signalCode], [null, "SIGTERM"]);
const [{ since, until }] = projects.locks();
assert.equal(Date.parse(until) - Date.parse(since), 30 * 60_000);
projects.unlock("shop");
assert.equal((await once(grant.spawn("no-such"), "error"))[0].code, "ENOENT");

Object.assign(process.env, SHOP);
const offline = await open({ lockOn: "never", vercelToken: "refused" }).resolveForRun({ projectSlug: "shop", offline: true, fromEnv: true });
assert.deepEqual(offline.env, SHOP);
assert.equal((await offline.report(["PASS one\n", "HTTP 401: Bad credentials"])).locked_until, null);

execSync("git init -q && git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m one", { cwd: "tree" });
mkdirSync("bin");
const local = createBindMountSandboxProvider({
  name: "local",
  create: async ({ worktreePath }) => ({
    worktreePath,
    async exec(command, { stdin, onLine, cwd = worktreePath } = {}) {
      const env = { PATH: `${resolve("bin")}:${process.env.PATH}`, HOME: process.env.HOME };
      const { stdout, stderr, status } = spawnSync("sh", ["-c", command], { input: stdin, cwd, env, encoding: "utf8" });
      if (onLine) stdout.split("\n").forEach(onLine);
      return { stdout, stderr, exitCode: status };
    },
    close: async () => {},
  }),
});
for (const [said, status, locks] of [
  ["PASS returns 401 Unauthorized without a session", 0, 0],
  ["Failed to authenticate. API Error: 401 Invalid bearer token", 0, 1],
  ["Failed to authenticate. API Error: 401 Invalid bearer token", 1, 1],
]) {
  const message = JSON.stringify({ type: "assistant", message: { content: [{ type: "text", text: said }] } });
  writeFileSync("bin/claude", `#!/bin/sh\necho '${message}'\nexit ${status}`, { mode: 0o755 });
  const running = run(sandcastle(grant, { agent: claudeCode("sonnet"), sandbox: local, prompt: "go" }));
  await (status === 0 ? running : assert.rejects(running));
  assert.equal(projects.locks().length, locks, `${said}, exit ${status}`);
  projects.unlock("shop");
}
console.log("done");
