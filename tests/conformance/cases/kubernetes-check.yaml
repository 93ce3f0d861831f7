- defaults: { call: check, policy: "" }

- name: a finding gives its line, object, path and fix
  policy: 'env = { allow = ["A"], deny = ["DATABASE_URL"] }'
  workload: |
    kind: Job
    metadata: { name: agent }
    spec:
      template:
        spec:
          automountServiceAccountToken: false
          containers:
            - env:
                - { name: A, value: "1" }
                - name: DATABASE_URL
                  valueFrom: { secretKeyRef: { name: db, key: url } }
  includes:
    - { line: 10, object: Job/agent, path: "spec.template.spec.containers[0].env[1]", code: denied, name: DATABASE_URL }
    - { code: secret-key, name: db/url, fix: 'remove it, or list "db/url" under kubernetes.secret_keys' }

- name: JSON has lines too
  workload: "{\"kind\": \"Pod\",\n \"spec\": {\"automountServiceAccountToken\": false, \"containers\": [{\"env\": [\n{\"name\": \"A\"}]}]}}"
  includes: [{ line: 3, code: unlisted }]

- name: only an explicit false is proof of no token, and the old alias counts
  policy: 'kubernetes.service_accounts = ["agent"]'
  workload: |
    { kind: Pod, spec: { containers: [] } }
    ---
    { kind: Pod, spec: { serviceAccount: server, automountServiceAccountToken: true } }
    ---
    { kind: Pod, spec: { serviceAccountName: agent } }
  includes:
    - { code: service-account-token, name: default, path: spec.automountServiceAccountToken }
    - { code: service-account-token, name: server }

- name: a projected volume is judged by its content, not its name
  policy: 'kubernetes.token_audiences = ["sts.test"]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      volumes:
        - name: kube-api-access-abcde
          projected:
            sources:
              - serviceAccountToken: { audience: sts.test }
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
              - secret: { name: db }
              - notInventedYet: {}
  includes: [{ code: service-account-token }, { code: secret-volume, name: db }, { code: route, name: notInventedYet }]

- name: a route passes once it is listed, but not the Secret that it names
  policy: 'kubernetes.routes = ["csi", "hostNetwork"]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: no
      hostNetwork: true
      hostPID: yes
      hostIPC: false
      volumes: [{ name: a, csi: { nodePublishSecretRef: { name: creds } } }, { name: b, hostPath: { path: / } }]
  includes: [{ code: secret-volume, name: creds }, { name: hostPath }, { name: hostPID }]

- name: a secret as a literal is found wherever it stands, and a reference is none
  policy: 'env.allow = ["*"]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - { name: A_TOKEN, value: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
            - { name: B_TOKEN, value: "Bearer $(A_TOKEN)" }
            - { name: URL, value: "postgres://app:$(A_TOKEN)@db" }
            - { name: C_TOKEN, value: "$$(A_TOKEN)" }
          command: [sh, -c, 'curl -H "Authorization: Bearer $A_TOKEN" --token=$(A_TOKEN) --token-file /run/t']
          args: [--password, violet-anchor-19, "redis://:Wq83nfLz02xk@cache"]
          livenessProbe: { httpGet: { httpHeaders: [{ name: Authorization, value: Bearer Zr8Kq2Lm9Xw4Tb7Yc1Vd }] } }
          lifecycle: { preStop: { exec: { command: [sh, -c, "API_KEY=Zr8Kq2Lm9Xw4Tb7Yc1Vd stop"] } } }
  includes:
    - { code: literal-secret, name: A_TOKEN }
    - { code: literal-secret, name: C_TOKEN }
    - { path: "spec.containers[0].args[1]" }
    - { path: "spec.containers[0].args[2]" }
    - { name: Authorization }
    - { path: "spec.containers[0].lifecycle.preStop.exec.command[2]" }

- name: a sidecar is known by name and image together, and deny still binds it
  policy: |
    env.deny = ["D"]
    kubernetes.sidecars = [{ name = "proxy", image = "mesh/proxy:*" }]
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      initContainers: [{ name: proxy, image: "mesh/proxy:1", env: [{ name: A }, { name: D }] }]
      containers: [{ name: proxy, image: "agent:1", env: [{ name: B }] }]
  includes: [{ name: D }, { name: B }]

- name: a per-Job Secret is open to that Job and its pods alone
  policy: 'kubernetes.secret_volumes = ["{job}-env"]'
  workload: |
    kind: List
    items:
      - { kind: Job, metadata: { name: a }, spec: { template: { spec: &pod { automountServiceAccountToken: false, volumes: [{ secret: { secretName: a-env } }] } } } }
      - { kind: Pod, metadata: { name: a-1, ownerReferences: [{ kind: Job, name: a }] }, spec: *pod }
      - { kind: Job, metadata: { name: b }, spec: { template: { spec: *pod } } }
      - { kind: Job, metadata: { name: "*" }, spec: { template: { spec: *pod } } }
      - { kind: Pod, metadata: { name: a }, spec: *pod }
  includes: [{ object: Job/b, path: "spec.template.spec.volumes[0].secret" }, { object: "Job/*" }, { object: Pod/a }]

- name: a pod spec inside a custom resource is found, and a schema is none
  workload: |
    # Helm leaves empty documents and nulls.
    ---
    ---
    kind: CustomResourceDefinition
    spec: { schema: { properties: { containers: { type: array } } } }
    ---
    apiVersion: batch.example.test/v1
    kind: Job
    metadata: { name: own }
    spec:
      tasks: [{ pod: { automountServiceAccountToken: false, volumes: null, containers: [{ env: null, envFrom: [{ secretRef: { name: all } }] }] } }]
  includes: [{ code: env-from, name: secret/all, path: "spec.tasks[0].pod.containers[0].envFrom[0]" }]

- name: a merge key brings its entries along, and a byte-order mark and CRLF change nothing
  workload: "\uFEFFx: &open { hostPID: true, hostIPC: true }\r\nkind: Pod\r\nspec:\r\n  <<: *open\r\n  hostIPC: false\r\n  automountServiceAccountToken: false\r\n"
  includes: [{ name: hostPID }]

- name: a merge key that readers disagree on is an error
  workload: "kind: Pod\nspec:\n  hostPID: false\n  <<: { hostPID: true }"
  error: invalid-workload

- name: a duplicate key is an error
  workload: "kind: Pod\nspec:\n  hostPID: true\n  hostPID: false"
  error: invalid-workload
  mentions: ["workload:4: duplicate key `hostPID`"]

- name: a duplicate key in JSON is an error
  workload: '{"kind": "Pod", "spec": {"volumes": [], "volum\u0065s": []}}'
  error: invalid-workload
  mentions: [duplicate key]

- name: every field of the wrong type or spelling is listed
  workload: "kind: Pod\nspec:\n  hostPID: 'true'\n  Volumes: []\n  containers: [{ env: { A: b } }, { env: [{ name: A, value_from: {} }, x] }]"
  error: invalid-workload
  mentions: [spec.hostPID must be true or false, must be spelt `volumes`, "env must be a list", must be spelt `valueFrom`, "env[1] must be a map"]

- name: text that cannot be parsed is an error, though a clean pod comes first
  workload: "{ kind: Pod, spec: { automountServiceAccountToken: false } }\n---\na: [b"
  error: invalid-workload

- name: an alias bomb is an error
  workload: |
    a: &a [x, x, x, x, x, x, x, x, x, x]
    b: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a]
    c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]
    d: &d [*c, *c, *c, *c, *c, *c, *c, *c, *c, *c]
    e: &e [*d, *d, *d, *d, *d, *d, *d, *d, *d, *d]
    f: &f [*e, *e, *e, *e, *e, *e, *e, *e, *e, *e]
    g: &g [*f, *f, *f, *f, *f, *f, *f, *f, *f, *f]
    h: [*g, *g, *g, *g, *g, *g, *g, *g, *g, *g]
  error: invalid-workload
  mentions: [aliases expand]

- name: too much nesting is an error
  workload: "- - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - x"
  error: invalid-workload
  mentions: [nesting]

- name: input without a workload is an error
  workload: "kind: ConfigMap\ndata: { containers: none }"
  error: no-workload

- name: a safeguard needs no rule, unless its value is unfit or cannot be seen
  policy: 'env.deny = ["UV_OFFLINE"]'
  workload: &safeguards |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - { name: DO_NOT_TRACK, value: "1" }
            - { name: PIP_INDEX_URL, value: "https://mirror.test/simple" }
            - { name: npm_config_ignore_scripts, value: "false" }
            - { name: GOPROXY, valueFrom: { configMapKeyRef: { name: mirrors, key: go } } }
            - { name: UV_OFFLINE, value: "1" }
  includes: [{ name: npm_config_ignore_scripts, code: unlisted }, { name: GOPROXY, code: unlisted }, { code: denied }]

- name: and those that need none are inherited
  call: inherit
  policy: 'env.deny = ["UV_OFFLINE"]'
  server: *safeguards
  includes: { env: [{ name: DO_NOT_TRACK }, { name: PIP_INDEX_URL }] }
