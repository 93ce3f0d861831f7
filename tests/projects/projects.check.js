// Run by test_sdks.py, which provides the harness folder and the mock services.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { claudeCode } from "@ai-hero/sandcastle";
import { docker } from "@ai-hero/sandcastle/sandboxes/docker";
import { noSandbox } from "@ai-hero/sandcastle/sandboxes/no-sandbox";
import { Projects, sandcastle } from "envsieve";

const { url, SHOP, BLOG, TOKEN } = JSON.parse(process.env.GIVEN);
delete process.env.GIVEN;
const [alerts, records] = [[], []];
const projects = new Projects(".harness", { vercelApi: url, telegramApi: url, onAlert: (alert) => alerts.push(alert), audit: (record) => records.push(record) });

const [shop, blog] = await Promise.all(["shop", "blog"].map((projectSlug) => projects.resolveForRun({ projectSlug, workdir: "tree" })));
assert.deepEqual([shop.env, blog.env], [SHOP, BLOG]);
assert.equal(records.length, 2);
assert.doesNotMatch(inspect(shop) + JSON.stringify(shop), /Wq83/);

const options = sandcastle(shop, { agent: claudeCode("sonnet"), sandbox: docker() });
assert.deepEqual([options.sandbox.env, options.cwd], [SHOP, shop.workdir]);
for (const refused of [
  { agent: claudeCode("sonnet", { env: { DATABASE_URL: TOKEN } }), sandbox: docker() },
  { agent: claudeCode("sonnet"), sandbox: docker({ env: { STRIPE_SECRET_KEY: TOKEN } }) },
  { agent: claudeCode("sonnet"), sandbox: noSandbox() },
]) {
  assert.throws(() => sandcastle(shop, refused), { code: "sandcastle-refused" });
}

const config = shop.configFile({ prompt: "hi" });
const { stdout, alert } = await shop.run(["sh", "-c", "grep -c prompt {config}; echo $ANTHROPIC_API_KEY: Invalid API key"], { stdio: "pipe" });
assert.deepEqual([stdout, alerts], ["1\n[redacted:ANTHROPIC_API_KEY]: Invalid API key\n", [alert]]);
await assert.rejects(shop.run(["no-such"]), { code: "ENOENT" });
shop[Symbol.dispose]();
assert.equal(existsSync(config), false);

writeFileSync("tree/log", SHOP.DATABASE_URL);
const found = async (grant) => (await grant.scan(["tree"])).findings.map(({ name }) => name);
assert.deepEqual([await found(shop), await found(blog)], [["DATABASE_URL"], ["URL_PASSWORD"]]);
assert.deepEqual([projects.locks().length, projects.unlock("shop"), projects.lint().length], [1, true, 2]);
assert.deepEqual((await projects.refresh("shop", { dryRun: true }))[0].added, ["UNLISTED_KEY"]);
assert.equal((await projects.init("new", { project: "blog" }))[0].written, true);
console.log("done");
