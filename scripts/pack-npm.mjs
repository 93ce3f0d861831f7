// Makes the packages that are published to npm, from package.json and platforms.json.
//   node scripts/pack-npm.mjs OUT                the main package, from the JavaScript that tsc has built
//   node scripts/pack-npm.mjs OUT TRIPLE BUILT   one platform's package, from the folder that Cargo built into
import { execSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));
const source = read("package.json");
const platforms = read("scripts/platforms.json");

const ADDONS = { linux: "libenvsieve_node.so", darwin: "libenvsieve_node.dylib", win32: "envsieve_node.dll" };
const LIBC_ENDINGS = { glibc: "-gnu", musl: "-musl" };
const packageName = ({ os, cpu, libc }) => `@envsieve/${os}-${cpu}${libc ? LIBC_ENDINGS[libc] : ""}`;

function mainPackage(folder) {
  const { scripts: _scripts, devDependencies: _tools, files: _files, ...kept } = source;
  const command = "bindings/node/published/envsieve";
  const installer = "bindings/node/published/install.cjs";
  for (const path of ["README.md", "bindings/node/dist", installer]) cpSync(join(root, path), join(folder, path), { recursive: true });
  copyProgram(join(root, "bindings/node/published/command.cjs"), join(folder, command));
  return {
    ...kept,
    bin: { envsieve: command },
    scripts: { preinstall: `node ${installer}` },
    optionalDependencies: Object.fromEntries(platforms.map((platform) => [packageName(platform), source.version])),
  };
}

function platformPackage(folder, triple, built) {
  const platform = platforms.find((candidate) => candidate.triple === triple);
  if (!platform) throw new Error(`${triple} is not in scripts/platforms.json`);
  const { os, cpu, libc } = platform;
  const command = os === "win32" ? "envsieve.exe" : "envsieve";
  copyProgram(join(built, command), join(folder, command));
  cpSync(join(built, ADDONS[os]), join(folder, "envsieve.node"));
  return {
    name: packageName(platform),
    version: source.version,
    description: `The native files of envsieve for ${triple}`,
    license: source.license,
    os: [os],
    cpu: [cpu],
    libc: libc && [libc],
    // Yarn would otherwise keep the files in an archive, where they cannot be run.
    preferUnplugged: true,
    publishConfig: { access: "public" },
  };
}

function copyProgram(from, to) {
  cpSync(from, to);
  chmodSync(to, 0o755);
}

/** npm accepts a provenance statement only from the repository that the package names. */
function repository() {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: name } = process.env;
  return server && name ? { type: "git", url: `git+${server}/${name}.git` } : undefined;
}

const [out, triple, built] = process.argv.slice(2);
mkdirSync(out, { recursive: true });
const folder = mkdtempSync(join(tmpdir(), "envsieve-"));
try {
  const manifest = triple ? platformPackage(folder, triple, built) : mainPackage(folder);
  cpSync(join(root, "LICENSE"), join(folder, "LICENSE"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, repository: repository() }, null, 2));
  const tarball = execSync("npm pack --silent", { cwd: folder, encoding: "utf8" }).trim();
  cpSync(join(folder, tarball), resolve(out, tarball));
} finally {
  rmSync(folder, { recursive: true });
}
