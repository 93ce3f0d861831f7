/** The entry for `import`. It spares Node parsing `index.js` to guess its exports, which takes milliseconds. */
import { createRequire } from "node:module";

const sdk: typeof import("./index.js") = createRequire(import.meta.url)("./index.js");

export const { EnvsieveError, Policy, Projects, sandcastle } = sdk;
export default sdk;
