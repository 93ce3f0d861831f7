// Answers a list of requests by running each one's sealed component on V8, with no envsieve host.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { transpile } from "@bytecodealliance/jco";

async function answer({ sealed, folder, call, env = {} }) {
  const { files, imports } = await transpile(readFileSync(sealed), { name: "policy", instantiation: "sync", noTypescript: true });
  if (imports.length > 0) throw new Error(`the component imports ${imports}`);
  writeFileSync(join(folder, "policy.mjs"), files["policy.js"]);
  const { instantiate } = await import(join(folder, "policy.mjs"));
  const policy = instantiate((name) => new WebAssembly.Module(files[name]), {}).policies.Policy.sealed(false);

  const variables = Object.entries(env);
  const packed = Buffer.from(variables.flat().map((field) => `${field}\0`).join(""));
  const environment = { packed, candidates: variables.length, launcher: 0, bystanders: 0 };
  try {
    if (call === "explain") return { result: policy.explain(environment, []) };
    const flags = policy.filter(environment);
    return { result: Object.fromEntries(variables.filter((_, index) => flags[index] === 1)) };
  } catch (error) {
    return { error: error.payload.code };
  }
}

const answers = [];
for (const request of JSON.parse(readFileSync(0, "utf8"))) answers.push(await answer(request));
console.log(JSON.stringify(answers, (_, value) => value ?? null));
