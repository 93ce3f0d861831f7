/** The entry for `import`. Without it, Node would spend milliseconds parsing `index.js` to guess its exports. */
import { createRequire } from "node:module";

const sdk: typeof import("./index.js") = createRequire(import.meta.url)("./index.js");

export const { EnvsieveError, Policy, Projects, sandcastle } = sdk;
export default sdk;
