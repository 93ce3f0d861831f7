- name: each list of paths has its lines in the digest
  call: digest
  policy: 'files = { filter = ["config/*.secrets"], hide = ["~/My Clients"], expose = ["~/.ssh"] }'
  result: sha256:a745eddb0ce7aeb5398c698bdb8b061fe36297de62377f7d170426c081bbe577

- name: a path that would match nothing is an error
  call: digest
  policy: 'files.hide = ["$HOME/clients"]'
  error: invalid-policy
  mentions: ["envsieve.toml:2", "a path starts at"]

- name: a lost cover and a new exposure widen
  call: diff
  policy: 'files.hide = ["~/clients"]'
  newer: "version = 1\nfiles = { hide = ['~/clients/acme'], expose = ['~/.ssh'] }"
  result:
    widened:
      - { section: files.hide, rule: "~/clients", example: "~/clients" }
      - { section: files.expose, rule: "~/.ssh", example: "~/.ssh" }
    narrowed: []

- name: an expose inside a hide lifts nothing
  call: lint
  policy: 'files = { hide = ["~/clients"], expose = ["~/clients/acme"] }'
  includes:
    - { code: shadowed-expose, rule: "~/clients/acme" }
