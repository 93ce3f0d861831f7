- defaults: { call: filter, error: invalid-policy }

- name: an unknown key gets its line, its span and a suggestion
  policy: "[env]\nalow = [\"PATH\"]"
  mentions: ["envsieve.toml:3: unknown key `alow`", "| alow = [", "| ^^^^", "did you mean `allow`?"]

- name: every problem is listed at once
  policy: "presets = ['posix', 'nothing@1']\n[env]\nDeny = []\nallow = 'PATH'\n[process]\nisolate = 'on'"
  mentions: ["did you mean `posix@2`?", "the presets are", "did you mean `deny`?", "must be a list", "`isolate` must be"]

- name: a key in the wrong table is sent to the right one
  policy: "allow = []\n[env]\npresets = []"
  mentions: ["it belongs under [env]", "at the top of the file"]

- name: version is required
  files: { envsieve.toml: "" }
  mentions: ["`version` is missing"]

- name: an unknown version is refused whatever else the file holds
  files: { envsieve.toml: "version = 2\n[future]" }
  error: unsupported-version

- name: broken TOML gets its line
  policy: "[env\n"
  mentions: ["envsieve.toml:2: not valid TOML"]

- name: a repeated key is not resolved silently
  policy: "[env]\ndeny = ['A']\ndeny = []"
  mentions: [duplicate key]

- name: a dotenv file given as the policy shows no value
  files: { envsieve.toml: "API_TOKEN=Zr8Kq2Lm9Xw4Tb7Yc1Vd\n" }
  env: { API_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd }

- name: an entry with a value in it shows no value
  policy: 'env.allow = ["API_TOKEN=violet-anchor-19", "Zr8Kq2Lm9Xw4Tb7Yc1Vd"]'
  env: { A: violet-anchor-19, B: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  mentions: [never values, looks like a secret]

- name: a deny that could never match is an error
  policy: 'env.deny = ["DATABASE_URL ", "^AWS_.*", "A,B", ""]'
  mentions: [a space, the only wildcard, is empty]

- name: a cycle of extends is named
  files: { a.toml: "version = 1\nextends = ['b.toml']", b.toml: "version = 1\nextends = ['./a.toml']" }
  error: extends-cycle
  mentions: ["b.toml:2", "a.toml -> b.toml -> a.toml"]

- name: a missing parent is an error at the line that names it
  policy: "extends = ['gone.toml']"
  error: unreadable
  mentions: ["envsieve.toml:2", gone.toml]

- name: a wrong pin is refused
  policy: ""
  pin: "sha256:0000000000000000000000000000000000000000000000000000000000000000"
  error: pin-mismatch
