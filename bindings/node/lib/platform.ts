/** Where the addon and the `envsieve` command are. */

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The folder of an installed package, if there is one. */
function installed(name: string): string | undefined {
  try {
    return dirname(require.resolve(`${name}/package.json`));
  } catch {
    return undefined;
  }
}

function linuxFolder(name: string): string | undefined {
  const [glibc, musl] = [installed(`${name}-gnu`), installed(`${name}-musl`)];
  if (!glibc || !musl) return glibc ?? musl;
  // Some package managers ignore `libc` and install both packages. The process report says which one fits, but is slow.
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime ? glibc : musl;
}

/** A package built from source holds the native files itself. The published one depends on a package for each platform. */
export function nativeFolder(): string {
  const own = join(__dirname, "../native");
  if (existsSync(own)) return own;
  const name = `@envsieve/${process.platform}-${process.arch}`;
  const folder = process.platform === "linux" ? linuxFolder(name) : installed(name);
  if (folder) return folder;
  throw new Error(
    `envsieve's native package for ${process.platform}-${process.arch} is not installed. Install again on this machine, with ` +
      "optional dependencies. On a platform that has no such package, install envsieve from its git URL.",
  );
}
