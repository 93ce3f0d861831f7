// Reads one request a line, and answers it through the Node SDK.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { EnvsieveError, Policy, Projects } from "../../../bindings/node/dist/index.js";

const calls = {
  digest: (policy) => policy.digest,
  filter: (policy, { env }) => policy.filter(env),
  explain: (policy, { env }) => policy.explain(env),
  spawn(policy, { env, set }) {
    const { stdout } = policy.spawnSync("/usr/bin/env", [], { env, set, encoding: "utf8" });
    return stdout.split("\n").filter(Boolean).sort();
  },
  inherit: (policy, { server, container }) => policy.inherit(server, { container }),
  job: (policy, { server, template, container, server_container, text }) =>
    policy.job(server, template, { container, serverContainer: server_container, text }),
  check: (policy, { workload }) => policy.checkWorkload(workload),
  inspect: (policy, { workload, exempt }) => policy.inspectManifests(workload, { exempt }),
  async project(_, { dir, settings, slug, run_id, values, command, workdir }) {
    const projects = new Projects(dir, { vercelApi: settings.vercel_api, stateDir: settings.state_dir, vercelToken: settings.vercel_token });
    const grant = await projects.resolveForRun({ projectSlug: slug, runId: run_id, values });
    return (await grant.run(command, { cwd: workdir })).status;
  },
  starter: (_, { env, pod, server }) => Policy.starter({ env, pod, server }),
  lint: (policy) => policy.check(),
  diff: (policy, { newer }) => policy.diff(Policy.parse(newer)),
  discover: (policy, { folder }) => policy.discover([folder]),
  compile: (policy, { output }) => writeFileSync(output, policy.compile()) ?? null,
  hook(policy, { event, env }) {
    const answer = policy.claudeCodeHook(event, env);
    const output = answer.hookSpecificOutput;
    if (!output) return { action: "no-opinion" };
    if (output.permissionDecision === "deny") return { action: "block", text: output.permissionDecisionReason };
    return { action: "replace", text: JSON.stringify(answer) };
  },
  redact(policy, { env, chunks, assignments }) {
    const redactor = policy.redactor(env, { maskAssignments: assignments });
    const output = chunks.map((chunk) => (chunk === null ? redactor.idle() : redactor.push(chunk)));
    return Buffer.concat([...output, redactor.finish()]).toString();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    const options = "pin" in request ? { pin: request.pin } : {};
    const policy = request.policy ? Policy.load(request.policy, options) : Policy.default(options);
    console.log(JSON.stringify({ result: await calls[request.call](policy, request) }));
  } catch (error) {
    if (!(error instanceof EnvsieveError)) throw error;
    console.log(JSON.stringify({ error: error.code, message: error.message }));
  }
}
