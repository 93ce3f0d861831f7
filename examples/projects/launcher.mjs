// node launcher.mjs CONFIG: starts Sandcastle in this folder, with the variables of the config file.
import { readFileSync } from "node:fs";
import { claudeCode, run } from "@ai-hero/sandcastle";
import { docker } from "@ai-hero/sandcastle/sandboxes/docker";
import { sandcastle } from "envsieve";

const path = process.argv[2];
const { prompt, sandbox } = JSON.parse(readFileSync(path, "utf8"));

await run(sandcastle(path, { agent: claudeCode("sonnet"), sandbox: docker({ imageName: sandbox.imageName }), prompt }));
