// Replaces the Node starter (command.cjs) with the native command, so that an agent has no extra Node parent process.
// This runs as `preinstall`, because on Windows npm reads the command's first line when it links it.
const { copyFileSync, renameSync } = require("node:fs");
const { join } = require("node:path");
const { nativeFolder } = require("../dist/platform.js");

const ending = process.platform === "win32" ? ".exe" : "";
const command = join(__dirname, "envsieve");

// Yarn 2 and 3 run every package's command with Node.
if (!/^yarn\/[23]\./.test(process.env.npm_config_user_agent ?? "")) {
  try {
    const native = join(nativeFolder(), `envsieve${ending}`);
    for (const name of new Set([command + ending, command])) {
      // The old file may be a link into the package manager's store, so it is replaced and not written to.
      copyFileSync(native, `${name}.new`);
      renameSync(`${name}.new`, name);
    }
  } catch (error) {
    // The Node starter stays in place, which is right when the packages are installed for another machine.
    console.warn(`envsieve: ${error.message}`);
  }
}
