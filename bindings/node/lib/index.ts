export { EnvsieveError } from "./error.js";
export { type JobOptions, Policy, type PolicyOptions, type SieveOptions } from "./policy.js";
export type { Grant } from "./grant.js";
export { Projects, type ProjectsOptions, type RunRequest, type Update } from "./projects.js";
export { sandcastle } from "./sandcastle.js";
export type { Redactor } from "./redactor.js";
export type * from "./reports.js";
export type * from "./shapes.js";
export type { AuditRecord, AuditSink, Env, Manifest } from "./values.js";
