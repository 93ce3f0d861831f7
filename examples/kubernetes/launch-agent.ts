// A server launches an agent as a Job: a pinned policy, its own run id and a Secret for this Job alone.
//
//   POD_NAME=paperclip-0 node launch-agent.js POLICY PIN JOB_NAME

import { randomBytes, randomUUID } from "node:crypto";
import { BatchV1Api, CoreV1Api, KubeConfig, type V1Job } from "@kubernetes/client-node";
import { Policy } from "envsieve";

const [policyFile = "envsieve.toml", pin = "", name = "agent"] = process.argv.slice(2);
const policy = Policy.load(policyFile, { pin });

const config = new KubeConfig();
config.loadFromDefault();
const namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? "default";
const core = config.makeApiClient(CoreV1Api);
const server = await core.readNamespacedPod({ namespace, name: process.env.POD_NAME ?? process.env.HOSTNAME ?? "" });

// The policy's `{job}-env/*` opens this Secret to this Job, and no other Job's.
const secretName = process.env.AGENT_SECRET ?? `${name}-env`;
const template: V1Job = {
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: {
    template: {
      spec: {
        restartPolicy: "Never",
        containers: [
          {
            name: "agent",
            image: "agent:1",
            env: [
              { name: "PAPERCLIP_RUN_ID", value: randomUUID() },
              { name: "PAPERCLIP_API_KEY", valueFrom: { secretKeyRef: { name: secretName, key: "api-key" } } },
            ],
          },
        ],
      },
    },
  },
};

const body = policy.job(server, template, { container: "agent" });
const job = await config.makeApiClient(BatchV1Api).createNamespacedJob({ namespace, body });

// Owned by the Job, so that it is deleted with it. The pod waits until it exists.
const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, uid: job.metadata?.uid ?? "" }];
const stringData = { "api-key": randomBytes(24).toString("base64url") };
await core.createNamespacedSecret({ namespace, body: { metadata: { name: secretName, ownerReferences }, stringData } });
console.log(`created ${name}`);
