- defaults: { call: inspect, policy: 'env.set = ["DATABASE_URL"]' }

- name: custom resources are judged wherever their containers stand, and other kinds are counted
  workload: |
    { kind: Pod, spec: { automountServiceAccountToken: false } }
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    spec:
      volumes: [{ name: v, secret: { secretName: db } }]
      templates: [{ container: { image: i, env: [{ name: DATABASE_URL, valueFrom: { secretKeyRef: { name: db, key: url } } }] } }]
    ---
    apiVersion: tekton.dev/v1
    kind: Task
    spec: { steps: [{ image: i, script: "mysql --password=violet-anchor-19" }] }
    ---
    apiVersion: actions.summerwind.dev/v1alpha1
    kind: RunnerDeployment
    spec: { template: { spec: { env: [{ name: DATABASE_URL, valueFrom: { secretKeyRef: { name: db, key: url } } }] } } }
    ---
    apiVersion: ray.io/v1
    kind: RayCluster
    spec:
      gcsFaultToleranceOptions: { redisPassword: { valueFrom: { secretKeyRef: { name: redis, key: password } } } }
      headGroupSpec: { template: { spec: { automountServiceAccountToken: false, containers: [{ image: i }] } } }
    ---
    { apiVersion: networking.k8s.io/v1, kind: Ingress, spec: { tls: [{ secretName: site }] } }
    ---
    { apiVersion: cert-manager.io/v1, kind: Certificate, spec: { secretName: site } }
    ---
    { apiVersion: a.test/v1, kind: Dashboard, spec: { title: Agents } }
  includes:
    findings:
      - { code: secret-volume, name: db }
      - { code: secret-key, path: "spec.templates[0].container.env[0]" }
      - { code: literal-secret, name: script }
      - { code: secret-key, object: RunnerDeployment/(unnamed) }
      - { code: secret-key, name: redis/password }
    judged: 5
    passed_over: [{ kind: Certificate, count: 1 }, { kind: Dashboard, count: 1 }, { kind: Ingress, count: 1 }]

- name: a mention of a secret is no literal
  policy: 'env.set = ["*"]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers:
        - command: [sh, -c, 'curl -H "Authorization: Bearer ${GITHUB_TOKEN}" -H "Authorization: Bearer $(NAME)" https://api.test/']
        - command: [sh, -c, 'echo $TOKEN | docker login --password-stdin reg.test']
        - command: [docker, login, --password-stdin, reg1.test]
        - command: [python, -c, 'import os; password = os.getenv("PASSWORD")']
        - args: [--sign-key, "file:///etc/keys/private.pk8"]
        - env:
            - { name: AUTHORIZATION, value: "Bearer ${TOKEN}" }
            - { name: SIGNING_KEY, value: "file:///etc/keys/private.pk8" }
            - { name: SETUP, value: 'password = os.getenv("PASSWORD")' }
  includes: { findings: [] }

- name: the fix for a command does not offer `public`, which is for variables
  workload: "{ kind: Pod, spec: { automountServiceAccountToken: false, containers: [{ args: [--password=violet-anchor-19] }] } }"
  includes: { findings: [{ fix: "move it into a Secret, read that into a variable, and refer to the variable" }] }

- name: what a Job's pods repeat is reported once, at the Job
  workload: |
    kind: List
    items:
      - { kind: Pod, metadata: { name: a-1, ownerReferences: &a [{ kind: Job, name: a }] }, spec: &spec { automountServiceAccountToken: false, hostPID: true } }
      - { kind: Pod, metadata: { name: a-2, ownerReferences: *a }, spec: { <<: *spec, hostIPC: true } }
      - { kind: Pod, metadata: { name: a-1, namespace: other, ownerReferences: *a }, spec: *spec }
      - { kind: Job, metadata: { name: a }, spec: { template: { spec: *spec } } }
  includes:
    findings:
      - { object: Job/a, name: hostPID, repeats: 2 }
      - { object: Pod/a-2, name: hostIPC, owner: Job/a, repeats: 0 }
      - { object: Pod/a-1, name: hostPID, repeats: 0 }

- name: an exemption covers the server in its namespace, and its Jobs only if it says so
  exempt: [agents/server, agents/migrate/jobs]
  workload: |
    - { kind: Deployment, metadata: { name: server }, spec: { template: { spec: &server { serviceAccountName: server } } } }
    - { kind: Pod, metadata: { name: elsewhere, namespace: other }, spec: *server }
    - { kind: Job, metadata: { name: sneaky }, spec: { template: { spec: *server } } }
    - { kind: Pod, metadata: { name: sneaky-1, ownerReferences: [{ kind: Job, name: gone }] }, spec: *server }
    - { kind: Job, metadata: { name: migrate }, spec: { template: { spec: { serviceAccountName: migrate } } } }
  includes: { findings: [{ object: Pod/elsewhere }, { object: Job/sneaky }, { object: Pod/sneaky-1 }], judged: 3, exempt: 2 }

- name: a malformed exemption is an error
  exempt: [server]
  workload: "{ kind: Pod, spec: {} }"
  error: usage

- name: a draft lists the narrowest rule for each finding, and names what no rule accepts
  call: starter
  env: {}
  pod: |
    kind: List
    items:
      - kind: Job
        metadata: { name: a1 }
        spec:
          template:
            spec:
              automountServiceAccountToken: false
              serviceAccountName: agent
              containers:
                - name: agent
                  env:
                    - { name: RUN_ID, value: "1" }
                    - { name: LLM, valueFrom: { secretKeyRef: { name: a1-env, key: llm } } }
                    - { name: A_TOKEN, value: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
                - { name: dind, image: "docker:1", securityContext: { privileged: true } }
              volumes: [{ name: cache, hostPath: { path: /cache } }]
  result: |
    # What these workloads have today. Each line marked `review` is a credential or a way to one:
    # delete those that no agent needs, and exempt the server in place of listing its secrets.
    version = 1
    presets = ["posix@2", "network@2"]

    [env]
    # Move a name to `allow` if a Job should inherit it from the server.
    set = [
      "A_TOKEN",  # review: Job/a1
      "LLM",  # review: Job/a1
      "RUN_ID",
    ]

    [kubernetes]
    secret_keys = [
      "{job}-env/llm",  # review: Job/a1
    ]
    sidecars = [
      { name = "dind", image = "docker:1", routes = ["privileged"] },  # review: Job/a1
    ]
    routes = [
      "hostPath:/cache",  # review: Job/a1
      "serviceAccountName:agent",  # review: Job/a1
    ]

    # No rule here accepts these. Mend them in the workload:
    #   Job/a1: A_TOKEN holds a secret as a literal, which shows in every GET of the pod
