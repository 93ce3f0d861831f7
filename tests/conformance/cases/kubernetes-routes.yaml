- defaults: { call: check, policy: "" }

- name: a scoped route admits its own scope alone
  policy: |
    [kubernetes]
    routes = ["hostPath:/cache", "csi:secrets-store.csi.k8s.io/agent"]
  workload: &volumes |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      volumes:
        - { name: a, hostPath: { path: /cache/ } }
        - { name: b, hostPath: { path: /var/lib/kubelet } }
        - { name: c, hostPath: { path: /cache/../etc } }
        - { name: d, csi: { driver: secrets-store.csi.k8s.io, volumeAttributes: { secretProviderClass: agent } } }
        - { name: e, csi: { driver: secrets-store.csi.k8s.io, volumeAttributes: { secretProviderClass: server-db } } }
  includes:
    - { name: hostPath, fix: 'remove it, or list "hostPath:/var/lib/kubelet" under kubernetes.routes' }
    - { name: hostPath, fix: 'remove it, or list "hostPath" under kubernetes.routes' }
    - { name: csi, path: "spec.volumes[4].csi" }

- name: a route without a scope admits them all
  policy: 'kubernetes.routes = ["hostPath", "csi"]'
  workload: *volumes
  result: []

- name: a sidecar's routes are its own, and so are the volumes that only it mounts
  policy: &dind 'kubernetes.sidecars = [{ name = "dind", image = "docker:*", routes = ["privileged", "hostPath:/lib/*"] }]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers:
        - { name: agent, image: "docker:1", securityContext: { privileged: true }, volumeMounts: [{ name: shared }] }
        - { name: dind, image: "docker:1", securityContext: { privileged: true }, volumeMounts: [{ name: own }, { name: shared }] }
      volumes: [{ name: own, hostPath: { path: /lib/modules } }, { name: shared, hostPath: { path: /lib/firmware } }]
  includes: [{ path: "spec.containers[0].securityContext.privileged" }, { path: "spec.volumes[1].hostPath" }]

- name: a dangerous capability is a route however it is spelt
  policy: 'kubernetes.routes = ["capabilities:NET_RAW"]'
  workload: |
    kind: Pod
    spec:
      automountServiceAccountToken: false
      containers: [{ securityContext: { capabilities: { add: [NET_BIND_SERVICE, net_raw, cap_sys_ptrace, ALL], drop: [ALL] } } }]
  includes:
    - { code: route, message: "capabilities:SYS_PTRACE opens a way in that the policy does not accept" }
    - { code: route, message: "capabilities:ALL opens a way in that the policy does not accept" }

- name: an account must be listed even without its token, and can be listed without it
  policy: 'kubernetes = { service_accounts = ["a"], routes = ["serviceAccountName:b"] }'
  workload: |
    - { kind: Pod, spec: { automountServiceAccountToken: false, serviceAccountName: default } }
    - { kind: Pod, spec: { automountServiceAccountToken: false, serviceAccountName: a } }
    - { kind: Pod, spec: { automountServiceAccountToken: false, serviceAccountName: b } }
    - { kind: Pod, spec: { automountServiceAccountToken: false, serviceAccount: server } }
    - { kind: Pod, spec: { serviceAccountName: b } }
  includes: [{ code: service-account, name: server }, { code: service-account-token, name: b }]

- name: an annotation that asks an injector for secrets is a route
  policy: 'kubernetes.routes = ["annotation:vault.hashicorp.com/agent-inject"]'
  workload: |
    kind: Job
    spec:
      template:
        metadata:
          annotations:
            vault.hashicorp.com/agent-inject: "true"
            vault.hashicorp.com/agent-inject-status: injected
            vault.hashicorp.com/agent-inject-secret-db: database/creds/admin
        spec: { automountServiceAccountToken: false }
  includes: [{ code: route, name: annotation, line: 8 }]

- name: a secret in an annotation is a literal once a variable reads it
  policy: 'env.set = ["*"]'
  workload: |
    kind: Pod
    metadata: { annotations: { note: Zr8Kq2Lm9Xw4Tb7Yc1Vd, team: platform } }
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - { name: A_TOKEN, valueFrom: { fieldRef: { fieldPath: "metadata.annotations['note']" } } }
            - { name: TEAM, valueFrom: { fieldRef: { fieldPath: "metadata.annotations['team']" } } }
  includes: [{ code: literal-secret, name: A_TOKEN }]

- name: policy check flags a route that can never match
  call: lint
  policy: |
    [kubernetes]
    routes = ["hostpath", "hostPath:/cache", "privileged:dind"]
    sidecars = [{ name = "a", image = "b", routes = ["hostNetwork", "privileged"] }]
  includes:
    - { code: unmatchable-route, rule: hostpath, message: "is no known route: did you mean hostPath?" }
    - { code: unmatchable-route, rule: "privileged:dind" }
    - { code: unmatchable-route, rule: a=b=hostNetwork }

- name: giving a route a scope only narrows
  call: diff
  policy: 'kubernetes.routes = ["hostPath"]'
  newer: "version = 1\nkubernetes.routes = ['hostPath:/cache']"
  includes: { widened: [], narrowed: [{ rule: hostPath }] }

- name: a new route on an old sidecar widens
  call: diff
  policy: 'kubernetes.sidecars = [{ name = "dind", image = "docker:*" }]'
  newer: "version = 1\nkubernetes.sidecars = [{ name = 'dind', image = 'docker:*', routes = ['privileged'] }]"
  includes: { widened: [{ rule: "dind=docker:*=privileged" }], narrowed: [] }

- name: moving a route to a sidecar only narrows
  call: diff
  policy: 'kubernetes = { routes = ["privileged"], sidecars = [{ name = "dind", image = "docker:*" }] }'
  newer: "version = 1\nkubernetes.sidecars = [{ name = 'dind', image = 'docker:*', routes = ['privileged'] }]"
  includes: { widened: [], narrowed: [{ rule: privileged }] }

- name: a sidecar's route has a line in the digest
  call: digest
  policy: *dind
  result: sha256:c69de128361c846d4cdf86bbeb611748fffda5e4ce22f521509f9876b6e5e63f
