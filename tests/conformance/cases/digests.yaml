# Golden digests. Pins outlive releases, so none of these may ever change.
- defaults: { call: digest }

- name: the empty policy
  policy: ""
  result: sha256:2d6e408ad9279e409905c6a9c2a0416e7eafa1a5c503330867b5362e401d816c

- name: the built-in policy
  result: sha256:5a27484e285bbc8697ecd7bd5ad1d6183e316fe848c20b08d15b18c17861a5bf

- name: a few rules
  policy: 'env = { allow = ["A", "B_*"], deny = ["C"] }'
  pin: &few sha256:4529da2c3c97eacaf1d88481f042f96dca1eefb409493bd97cca78a90fb7310a
  result: *few

- name: order, repeats, reasons, defaults and tests are left out
  policy: |
    [expect]
    kept = ["A"]
    [process]
    isolate = "auto"
    [env]
    deny = [{ name = "C", reason = "why" }]
    allow = ["B_*", "A", "A"]
    require = []
  result: *few

- name: a byte-order mark and CRLF change nothing
  files: { envsieve.toml: "\uFEFFversion = 1\r\n\r\n[env]\r\nallow = ['A', 'B_*']\r\ndeny = ['C']\r\n" }
  result: *few

- name: the strictest isolate wins across extends
  files:
    a.toml: "version = 1\nextends = ['b.toml']\nprocess.isolate = 'off'"
    b.toml: "version = 1\nprocess.isolate = 'required'"
  result: sha256:3c2480d9a1715b3d917283bcc12e8c25066db7577e696d1191d2a305d3bf434b

- name: a sidecar
  policy: 'kubernetes.sidecars = [{ name = "proxy", image = "mesh/proxy:*" }]'
  result: sha256:c36b3c18d658f69f2dd0db68dc5fa5745229c65e414bf773c72f94ad0fd3ce4d

- name: the preset bedrock@1
  policy: 'presets = ["bedrock@1"]'
  result: sha256:0cced1693a48ba4c91de071a70a88f223cc5411889d82229ee4d22be2ee7b883

- name: the preset claude-code@1
  policy: 'presets = ["claude-code@1"]'
  result: sha256:423da1c44bdc4c850e6e39b7573f9cda36dda0cdf9e10230c3830f911ce0a05b

- name: the preset codex@1
  policy: 'presets = ["codex@1"]'
  result: sha256:b78df9c83415b36ad2bc360d2b40a56f8eef9dd3f283986616ce0e1b0838768b

- name: the preset gemini@1
  policy: 'presets = ["gemini@1"]'
  result: sha256:fb048e7fef8b18b59906614ce5047669684b1282bf97034171aeae92cfbb31cb

- name: the preset network@1
  policy: 'presets = ["network@1"]'
  result: sha256:4c44fa5ea60a25ab14d9791950d29f743e589940e9d306d05e6cb9d64a6f18c8

- name: the preset posix@1
  policy: 'presets = ["posix@1"]'
  result: sha256:6c4d9dae181474d7fbb95ee35fe06cad81a34cdcfd7fa627cb4da8886c0eb816

- name: the preset toolchains@1
  policy: 'presets = ["toolchains@1"]'
  result: sha256:1ddd72fbd32a3ed3f5ba463b94091187f92f88aa80d5bfaeb8e51ecd3f1d54cb

- name: the preset vertex@1
  policy: 'presets = ["vertex@1"]'
  result: sha256:ef6027c9ead25c9c0a7952dc589f14e1fcb0f00fa2e693b5b41cd737bd695298

- name: the preset windows@1
  policy: 'presets = ["windows@1"]'
  result: sha256:e943db58355cf0fbda90206dd302aada1ff72bcba4a34034137ce8a7e49b95f0

- name: the preset bedrock@2
  policy: 'presets = ["bedrock@2"]'
  result: sha256:1ba66340bb7812e1a320f1457d88e3479d658b25587e0e5829c61e8ffaf98504

- name: the preset claude-code@2
  policy: 'presets = ["claude-code@2"]'
  result: sha256:8aaf185f16b8f8d088c20ad30d71335d33b20db4ac675b50128c5d73c27e7c9c

- name: the preset codex@2
  policy: 'presets = ["codex@2"]'
  result: sha256:893825180407d09bd30e67f08905a708b54ac7d25856efa7ed1b270deaa382ac

- name: the preset gemini@2
  policy: 'presets = ["gemini@2"]'
  result: sha256:9f731b7e3c8d88e098675a5c63d00f80706b4adb72dcf357c5bac1d305086913

- name: the preset network@2
  policy: 'presets = ["network@2"]'
  result: sha256:f0d03eea69e0eadd7fe12c9ea2a08037434c89f8197a67ff3e16d714ae032096

- name: the preset posix@2
  policy: 'presets = ["posix@2"]'
  result: sha256:b59ba53dd3ff1bc9eac9fd8d6491e2201f91aa14607f75feb5a84d1c259300e7

- name: the preset windows@2
  policy: 'presets = ["windows@2"]'
  result: sha256:e80e1fcbc81b9ad227b5dab76deeb701e70e40a8a9f68bfb1acfa059bdd42df7
