- name: the default mode leaves a digest as it was
  call: digest
  policy: "model = { mask = 'auto', hosts = [] }"
  result: sha256:2d6e408ad9279e409905c6a9c2a0416e7eafa1a5c503330867b5362e401d816c

- name: the mode and each host have a line in the digest, in one spelling
  call: digest
  policy: "model = { mask = 'required', hosts = ['LLM.test.', { name = '*.corp.test:8443', reason = 'ours' }] }"
  result: sha256:026fca748a66ebeb9abdcbed0170c50d9208a3b9236a7bd92c5946fcc9b94422

- name: off holds only if every file says so
  call: digest
  files: { envsieve.toml: "version = 1\nextends = ['base.toml']\nmodel.mask = 'off'", base.toml: "version = 1" }
  result: sha256:2d6e408ad9279e409905c6a9c2a0416e7eafa1a5c503330867b5362e401d816c

- name: a wrong mode, key or host is refused
  call: filter
  policy: "[model]\nmask = true\nhost = []\nhosts = ['https://llm.test/v1', 'a.*.test']"
  error: invalid-policy
  mentions: ["`mask` must be", "did you mean `hosts`?", "no scheme and no path", "[*.]HOST[:PORT]"]

- name: a laxer mode and a dropped host widen, and a host that another covers does not
  call: diff
  policy: "model = { mask = 'required', hosts = ['a.test', 'llm.corp.test:443'] }"
  newer: "version = 1\nmodel.hosts = ['*.corp.test']"
  includes:
    widened: [{ section: model.mask, rule: auto }, { section: model.hosts, rule: a.test }]
    narrowed: [{ section: model.hosts, rule: "*.corp.test" }]

- name: check finds a host that is listed in vain
  call: lint
  policy: "model = { mask = 'off', hosts = ['llm.test'] }"
  includes: [{ code: shadowed-model-host, rule: llm.test }]
