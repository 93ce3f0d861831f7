// npm's `prepare` step: builds the addon, the command and the JavaScript. It needs stock Rust only.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const packages = process.argv.length > 2 ? process.argv.slice(2) : ["--package=envsieve-cli", "--package=envsieve-node"];
const build = ["build", "--locked", "--release", "--message-format=json-render-diagnostics", ...packages];
const lines = execFileSync("cargo", build, { cwd: here, encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] });
const built = lines.trim().split("\n").map((line) => JSON.parse(line));
const command = built.find(({ target, executable }) => executable && target.name === "envsieve").executable;
const addon = built.findLast(({ target }) => target?.name === "envsieve_node").filenames[0];

const native = join(here, "native");
rmSync(native, { recursive: true, force: true });
mkdirSync(native);
copyFileSync(addon, join(native, "envsieve.node"));
// On Windows the command is envsieve.exe, but package.json names it without the extension, so both files must exist.
for (const name of new Set(["envsieve", basename(command)])) copyFileSync(command, join(native, name));

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--project", here], { stdio: ["ignore", 2, 2] });
