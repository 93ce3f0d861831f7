- defaults:
    call: job
    policy: |
      [env]
      allow = ["A*"]
      deny = ["DB"]
      set = ["RUN_ID"]
      [kubernetes]
      secret_keys = ["llm/*", "{job}-env/*"]
      secret_volumes = ["git"]
      inherit_volumes = ["pvc/work"]
      env_from = ["configmap/flags"]
      service_accounts = ["agent"]
    server: |
      kind: Deployment
      spec:
        template:
          spec:
            containers:
              - name: server
                envFrom: [{ configMapRef: { name: flags } }]
                env:
                  - { name: A_MODE, value: "on" }
                  - { name: A_KEY, valueFrom: { secretKeyRef: { name: llm, key: token, optional: true } } }
                  - { name: DB, value: "postgres://app:Wq83nfLz02xk@db" }
                volumeMounts: [{ name: git, mountPath: /git, subPath: token }, { name: data, mountPath: /data }]
              - { name: other, env: [{ name: A_OTHER, value: "1" }] }
            volumes:
              - { name: git, secret: { secretName: git, defaultMode: 0440 } }
              - { name: data, persistentVolumeClaim: { claimName: data } }
    template: "{ kind: Pod, spec: { containers: [{ name: agent }] } }"

- name: the template's entries win and come last, and the token is turned off
  container: agent
  template: |
    kind: Job
    metadata: { name: j1, labels: { kept: as-is } }
    spec:
      template:
        spec:
          containers:
            - { name: helper }
            - name: agent
              env: [{ name: A_MODE, value: own }, { name: RUN_ID, valueFrom: { secretKeyRef: { name: j1-env, key: id } } }]
  result:
    kind: Job
    metadata: { name: j1, labels: { kept: as-is } }
    spec:
      template:
        spec:
          automountServiceAccountToken: false
          containers:
            - { name: helper }
            - name: agent
              envFrom: [{ configMapRef: { name: flags } }]
              env:
                - { name: A_KEY, valueFrom: { secretKeyRef: { name: llm, key: token, optional: true } } }
                - { name: A_MODE, value: own }
                - { name: RUN_ID, valueFrom: { secretKeyRef: { name: j1-env, key: id } } }
              volumeMounts: [{ name: git, mountPath: /git, subPath: token }]
          volumes: [{ name: git, secret: { secretName: git, defaultMode: 288 } }]

- name: a listed account keeps its token, and another container can be the source
  server_container: other
  template: "{ kind: Pod, spec: { serviceAccountName: agent, containers: [{ name: agent }] } }"
  result: { kind: Pod, spec: { serviceAccountName: agent, containers: [{ name: agent, env: [{ name: A_OTHER, value: "1" }] }] } }

- name: an override cannot get round the check
  template: |
    kind: Pod
    spec:
      initContainers: [{ name: i, envFrom: [{ secretRef: { name: everything } }] }]
      containers: [{ name: agent, env: [{ name: A_COPY, value: "x Wq83nfLz02xk" }] }]
  env: { HIDDEN: Wq83nfLz02xk }
  error: workload-refused
  mentions: [secret/everything, carries-denied-value]

- name: a clash of volume names is an error
  template: "{ kind: Pod, spec: { containers: [{ name: agent }], volumes: [{ name: git, emptyDir: {} }] } }"
  error: volume-clash

- name: an unknown container is an error that lists the others
  container: nobody
  error: no-such-container
  mentions: ["[agent]"]

- name: require is enforced
  policy: 'env = { allow = ["A_MODE", "GONE"], require = ["GONE", "A_MODE"] }'
  error: missing-required
  mentions: [GONE]

- name: an allowed name withheld for its source or its literal is an error with the remedy
  server: &tight |
    kind: Pod
    spec:
      containers:
        - env:
            - { name: A_KEY, valueFrom: { secretKeyRef: { name: admin, key: token } } }
            - { name: A_TOKEN, value: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  env: { HIDDEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  error: allowed-but-withheld
  mentions: ['list "admin/token" under kubernetes.secret_keys', use secretKeyRef]

- name: unless the template supplies it
  server: *tight
  template: "{ kind: Pod, spec: { containers: [{ env: [{ name: A_KEY, value: '' }, { name: A_TOKEN, value: '' }] }] } }"
  includes: { kind: Pod }

- name: an entry that an inherited one refers to stays in front of it
  server: "{ kind: Pod, spec: { containers: [{ env: [{ name: A, value: a }, { name: AB, value: $(A)b }] }] } }"
  template: "{ kind: Pod, spec: { containers: [{ env: [{ name: A, value: own }] }] } }"
  includes: { spec: { containers: [{ env: [{ value: a }, { value: $(A)b }, { value: own }] }] } }

- name: inherit says what was left out and why
  call: inherit
  includes:
    env: [{ name: A_MODE, value: "on" }, { name: A_KEY }]
    withheld: [{ field: env, name: DB, reason: denied }, { field: volumes, name: data, reason: unlisted }]

- name: a reference to a withheld variable withholds its holder, as the kubelet reads references
  call: inherit
  server: |
    kind: Pod
    spec:
      containers:
        - env:
            - { name: A0, value: $(X) }
            - { name: X, value: "1" }
            - { name: A1, value: $(X) }
            - { name: A2, value: $$(X) }
            - { name: A3, value: $$$(X) }
            - { name: A4, value: $(X }
            - { name: A5, value: $(A1) }
  includes:
    env: [{ name: A0 }, { name: A2 }, { name: A4 }]
    withheld: [{ name: X }, { name: A1, reason: references-withheld }, { name: A3 }, { name: A5 }]

- name: a server that is two workloads is an error
  call: inherit
  server: "{ kind: Pod, spec: {} }\n---\n{ kind: Pod, spec: {} }"
  error: invalid-workload

- name: git's group is inherited whole or not at all
  call: inherit
  policy: 'env.allow = ["A", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_VALUE_0"]'
  server: |
    kind: Pod
    spec:
      containers:
        - env:
            - { name: GIT_CONFIG_COUNT, value: "1" }
            - { name: GIT_CONFIG_KEY_0, value: http.extraHeader }
            - { name: A, value: $(GIT_CONFIG_COUNT) }
            - { name: GIT_CONFIG_VALUE_0, valueFrom: { secretKeyRef: { name: git, key: header } } }
  includes:
    env: []
    withheld: [{ reason: incomplete-group }, { reason: incomplete-group }, { reason: references-withheld }, { reason: secret-key }]

- name: a template cannot name an account that is not listed
  template: "{ kind: Pod, spec: { serviceAccountName: admin, containers: [{}] } }"
  error: workload-refused
  mentions: ["[service-account]"]

- name: nor the server's own, under a wildcard
  policy: 'kubernetes.service_accounts = ["app-*"]'
  server: &account "{ kind: Pod, spec: { serviceAccountName: app-server, containers: [{}] } }"
  template: *account
  error: workload-refused
  mentions: ["the server's own service account"]

- name: an injected identity is never inherited, and its loss is no error
  policy: &cloud 'env.allow = ["AWS_*", "AZURE_*", "GOOGLE_*"]'
  server: &injected |
    kind: Pod
    spec:
      containers:
        - env:
            - { name: AWS_REGION, value: eu-west-1 }
            - { name: AWS_ROLE_ARN, value: "arn:aws:iam::111122223333:role/server" }
            - { name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /var/run/secrets/eks.amazonaws.com/serviceaccount/token }
            - { name: AZURE_CLIENT_ID, value: server }
            - { name: AZURE_FEDERATED_TOKEN_FILE, value: /var/run/secrets/azure/tokens/azure-identity-token }
            - { name: GOOGLE_APPLICATION_CREDENTIALS, value: /run/gcp/config.json }
          volumeMounts: [{ name: gcp, mountPath: /run/gcp }]
      volumes: [{ name: gcp, projected: { sources: [{ serviceAccountToken: { audience: pool } }] } }]
  includes: { spec: { containers: [{ env: [{ name: AWS_REGION }] }] } }

- name: inherit gives the reason for that
  call: inherit
  policy: *cloud
  server: *injected
  includes:
    withheld: [{ name: AWS_ROLE_ARN, reason: injected-identity }, {}, {}, {}, { reason: injected-identity }, { field: volumes }]

- name: text neither expands nor is refused for its looks, and replaces the template's entry
  policy: &prompt 'env = { set = ["PROMPT"], public = ["PROMPT"], deny = ["DB"] }'
  template: "{ kind: Pod, spec: { containers: [{ env: [{ name: PROMPT, value: $(A_MODE) }], args: [$(PROMPT)] }] } }"
  text: { PROMPT: "() uses $(A_MODE), $$ and password=hunter22: https://docs.test/d/1Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT/edit" }
  includes:
    spec:
      containers:
        - env: [{ value: "() uses $$(A_MODE), $$$$ and password=hunter22: https://docs.test/d/1Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT/edit" }]

- name: text that holds a denied secret is still refused, though escaping changes it
  policy: *prompt
  server: "{ kind: Pod, spec: { containers: [{ env: [{ name: DB, value: Wq83$nfLz02xk }] }] } }"
  text: { PROMPT: "log in with Wq83$nfLz02xk" }
  error: workload-refused
  mentions: [carries-denied-value]

- name: text needs a public name, whatever it holds
  text: { RUN_ID: hello }
  error: workload-refused
  mentions: [env.public]
