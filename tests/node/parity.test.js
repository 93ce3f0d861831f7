// Each case runs with `node:child_process` and with a policy, and must turn out the same.
import assert from "node:assert/strict";
import * as childProcess from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { Policy } from "../../bindings/node/dist/module.mjs";

const TOKEN = "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N";
const MASK = "[redacted:API_TOKEN]";
const { PATH } = process.env;
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, { PATH, API_TOKEN: TOKEN, OTHER: "1" });
const policy = Policy.parse('version = 1\nenv.allow = ["API_TOKEN", "PATH", "OTHER"]');
const bare = { ...childProcess, execFile: promisify(childProcess.execFile) };
const folder = mkdtempSync(join(tmpdir(), "envsieve-"));
const badShebang = join(folder, "program");
writeFileSync(badShebang, `#!${folder}/absent\n`, { mode: 0o755 });
after(() => rmSync(folder, { recursive: true }));

const other = (host, env) => host.spawnSync("printenv", ["OTHER"], { env, encoding: "utf8" }).stdout;

async function endedWhileUnread(host, signal) {
  const child = host.spawn("yes");
  await once(child.stdout, "readable");
  child.kill(signal);
  const ended = await once(child, "exit");
  child.stdout.destroy();
  return ended;
}

async function leavesAGrandchild(host, script) {
  // The grandchild lasts until its standard input is closed, which is after the promise has settled.
  const fifo = join(mkdtempSync(join(folder, "case-")), "fifo");
  childProcess.execFileSync("mkfifo", [fifo]);
  const settled = await host.execFile("sh", ["-c", `cat ${fifo} & ${script}`], { timeout: 500 }).catch((error) => error);
  writeFileSync(fifo, "");
  return settled.stdout;
}

const cases = {
  "env: null": [(host) => other(host, null), "1\n"],
  "an inherited property of env": [(host) => other(host, Object.create({ PATH, OTHER: "2" })), "2\n"],
  "SIGTERM while the pipe is unread": [(host) => endedWhileUnread(host, "SIGTERM"), [null, "SIGTERM"]],
  "SIGKILL while the pipe is unread": [(host) => endedWhileUnread(host, "SIGKILL"), [null, "SIGKILL"]],
  "a time-out with a grandchild": [(host) => leavesAGrandchild(host, "wait"), ""],
  "a time-out with only a grandchild left": [(host) => leavesAGrandchild(host, "true"), ""],
  "a bad shebang": [async (host) => [host.spawnSync(badShebang).error.code, (await once(host.spawn(badShebang), "error"))[0].code], ["ENOENT", "ENOENT"]],
  "a further pipe, both ways": [
    (host) => {
      const child = host.spawn("sh", ["-c", "rev <&3 >&3"], { stdio: ["ignore", "ignore", "ignore", "pipe"] });
      child.stdio[3].end("abc\n");
      return text(child.stdio[3]);
    },
    "cba\n",
  ],
  "an IPC channel": [
    async (host) => {
      const echo = "process.once('message', (message) => process.send(message))";
      const child = host.spawn(process.execPath, ["-e", echo], { stdio: ["ignore", "ignore", "ignore", "ipc"], serialization: "advanced" });
      child.send(new Set([1]));
      return (await once(child, "message"))[0];
    },
    new Set([1]),
  ],
};

for (const [name, [run, expected]] of Object.entries(cases)) {
  test(name, async () => assert.deepEqual([await run(bare), await run(policy)], [expected, expected]));
}

test("further pipes are masked", () => {
  const { output } = policy.spawnSync("sh", ["-c", "echo $API_TOKEN >&3; echo $API_TOKEN >&4"], { stdio: ["pipe", "pipe", "pipe", "pipe", "pipe"], encoding: "utf8" });
  assert.deepEqual(output.slice(3), [`${MASK}\n`, `${MASK}\n`]);
});

test("a character that is split across strings arrives whole", async () => {
  const [redactor, halves] = [policy.redactor(), ["a\ud83d", "\ude00b"]];
  assert.equal(Buffer.concat([...halves.map((half) => redactor.push(half)), redactor.finish()]).toString(), "a😀b");
  assert.equal(await text(Readable.from(halves).pipe(policy.redactor().stream())), "a😀b");
});

test("a withheld secret in the output is audited", async () => {
  const records = [];
  await Policy.default({ audit: (record) => records.push(record) }).execFile("echo", [TOKEN]);
  assert.deepEqual([records[1].event, records[1].names, records[1].run_id], ["leak", ["API_TOKEN"], records[0].run_id]);
});
