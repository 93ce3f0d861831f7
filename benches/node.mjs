// The Node side of benches/compare. Each mode prints the median seconds, and the answer.
import * as childProcess from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Policy } from "../bindings/node/dist/index.js";

const json = (path) => JSON.parse(readFileSync(path, "utf8"));

function median(calls, work) {
  const rounds = Array.from({ length: 5 }, () => {
    const started = performance.now();
    for (let call = 0; call < calls; call++) work();
    return (performance.now() - started) / 1000 / calls;
  });
  return rounds.sort((a, b) => a - b)[2];
}

const timed = (work) => ({ seconds: median(5000, work), answer: work() });

const modes = {
  filter(file, envFile) {
    const [policy, env] = [Policy.load(file), json(envFile)];
    return timed(() => policy.filter(env));
  },
  async opa(file, envFile) {
    const { loadPolicy } = createRequire(new URL("peers/", import.meta.url))("@open-policy-agent/opa-wasm");
    const [policy, env] = [await loadPolicy(readFileSync(file)), json(envFile)];
    return timed(() => policy.evaluate(env)[0].result);
  },
  spawn(kind, envFile) {
    const [host, env] = [kind === "ours" ? Policy.default() : childProcess, json(envFile)];
    const work = () => host.spawnSync("true", [], { env, detached: true }).status;
    return { seconds: median(30, work), answer: work() };
  },
  redact(secrets, file, size) {
    const [redactor, text, step] = [Policy.default().redactor(json(secrets)), readFileSync(file), Number(size)];
    const chunks = Array.from({ length: Math.ceil(text.length / step) }, (_, index) => text.subarray(index * step, (index + 1) * step));
    const answer = redactor.redact(text.toString()).split("[redacted:").length - 1;
    return { seconds: median(1, () => chunks.forEach((chunk) => redactor.push(chunk))), answer };
  },
};

const [mode, ...rest] = process.argv.slice(2);
console.log(JSON.stringify(await modes[mode](...rest)));
