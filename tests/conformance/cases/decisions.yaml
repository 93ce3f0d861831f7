- defaults: { call: explain }

- name: an empty policy withholds everything
  call: filter
  policy: ""
  env: { PATH: /bin, A: "1" }
  result: {}

- name: the built-in policy keeps what a process needs
  call: filter
  env: { PATH: /bin, LC_ALL: C, https_proxy: "http://proxy.test", AWS_REGION: eu-west-1, GITHUB_TOKEN: made-up-1 }
  result: { PATH: /bin, LC_ALL: C, https_proxy: "http://proxy.test" }

- name: a decision names its rule, line and reason
  policy: |
    [env]
    allow = ["APP_*",
             { name = "APP_MODE", reason = "picks the config" }]
  env: { APP_MODE: dev, APP_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd, OTHER: x }
  includes:
    missing: []
    decisions:
      - { name: APP_MODE, kept: true, reason: allowed, rule: APP_MODE, source: "envsieve.toml:4", note: picks the config }
      - { name: APP_TOKEN, kept: true, rule: "APP_*", source: "envsieve.toml:3", secret: true }
      - { name: OTHER, kept: false, reason: unlisted, rule: null, source: null, secret: false }

- name: deny beats allow in any letter case, and allow is case-sensitive
  policy: 'env = { allow = ["aws_*", "Db"], deny = ["AWS_SECRET*"] }'
  env: { aws_region: x, aws_secret_key: y, AWS_REGION: x, DB: z }
  includes:
    decisions: [{ reason: unlisted }, { reason: unlisted }, { reason: allowed }, { reason: denied }]

- name: a star may stand anywhere
  call: filter
  policy: 'env.allow = ["*_URL", "A*B*C", "*MID*"]'
  env: { X_URL: "1", X_URLS: "1", ABC: "1", AxBxCxC: "1", AC: "1", aMIDb: "1" }
  result: { X_URL: "1", ABC: "1", AxBxCxC: "1", aMIDb: "1" }

- name: a name that runs code needs an exact rule
  policy: 'env.allow = ["*", "PYTHONPATH"]'
  env: { BASH_ENV: /x, GIT_CONFIG_COUNT: "0", GIT_SSH_COMMAND: ssh, LD_X: "1", PYTHONPATH: /x }
  includes:
    decisions:
      [{ reason: needs-exact-name }, { reason: needs-exact-name }, { reason: needs-exact-name }, { reason: needs-exact-name }, { reason: allowed }]

- name: a shell function is withheld
  policy: 'env.allow = ["F"]'
  env: { F: "() { :; }" }
  includes: { decisions: [{ kept: false, reason: shell-function }] }

- name: a denied secret taints whatever holds it, raw or encoded
  policy: 'env = { allow = ["*"], deny = ["Z_URL"] }'
  env:
    A_PASSWORD: Wq83nfLz02xk
    B_JSON: '{"k":"postgres://app:Wq83nfLz02xk@db.test/app"}'
    C_BASE64: YXBwOldxODNuZkx6MDJ4aw==
    D_HEX: 577138336E664C7A3032786B
    E_HOST: db.test
    Z_URL: postgres://app:Wq83nfLz02xk@db.test/app
  includes:
    decisions:
      - { reason: carries-denied-value, carries: Z_URL, rule: Z_URL }
      - { reason: carries-denied-value }
      - { reason: carries-denied-value }
      - { reason: carries-denied-value }
      - { reason: allowed }
      - { reason: denied }

- name: an escaped secret taints too
  call: filter
  policy: 'env = { allow = ["*"], deny = ["DB_PASSWORD"] }'
  env: { DB_PASSWORD: 'p@s/"w0 rd', URL: "x://u:p%40s%2F%22w0%20rd@h", JSON: '["p@s/\"w0 rd"]', OK: "p@s" }
  result: { OK: "p@s" }

- name: an unlisted secret does not taint
  call: filter
  policy: 'env.allow = ["GH_TOKEN"]'
  env: { GH_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd, GITHUB_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  result: { GH_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd }

- name: a weak secret does not taint
  call: filter
  policy: 'env = { allow = ["PATH"], deny = ["POSTGRES_PASSWORD"] }'
  env: { POSTGRES_PASSWORD: postgres, PATH: /usr/lib/postgresql/bin }
  result: { PATH: /usr/lib/postgresql/bin }

- name: secret and public override the look of a variable, and deny overrides public
  policy: 'env = { secret = ["A"], public = ["*_KEY"], deny = ["C_KEY"] }'
  env: { A: plain, B_KEY: Zr8Kq2Lm9Xw4Tb7Yc1Vd, C_KEY: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  includes: { decisions: [{ secret: true }, { secret: false }, { secret: true }] }

- name: every missing requirement is listed with its cause
  call: filter
  policy: 'env = { allow = ["A", "B"], deny = ["D"], require = ["A", "B", "C", "D"] }'
  env: { B: "", C: made-up-value, D: made-up-value }
  error: missing-required
  mentions: [A is required, but it is not set, B is required, but it is empty, it is not listed, it is denied]

- name: explain reports what is missing instead of failing
  policy: 'env = { allow = ["A"], require = ["A"] }'
  includes: { missing: [A], decisions: [] }

- name: a name under set is not inherited, but a launcher may set it
  call: spawn
  policy: 'env = { allow = ["MODE"], set = ["RUN_ID", "XDG"], require = ["RUN_ID"] }'
  env: { RUN_ID: parent, XDG: parent, MODE: parent }
  set: { RUN_ID: r1, MODE: own }
  result: [MODE=own, RUN_ID=r1]

- name: a launcher cannot set what is denied or unlisted
  call: spawn
  policy: 'env = { set = ["*_ID"], deny = ["APP_ID"] }'
  set: { APP_ID: "1", OTHER: "2" }
  error: set-refused
  mentions: [APP_ID, OTHER]

- name: a launcher cannot pass a denied secret under another name
  call: spawn
  policy: 'env = { set = ["NOTE"], deny = ["API_TOKEN"] }'
  env: { API_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  set: { NOTE: Zr8Kq2Lm9Xw4Tb7Yc1Vd }
  error: set-refused

- name: a spawned child gets the secret and its output does not show it
  call: spawn
  policy: "presets = ['claude-code@1', 'network@1']\nmodel.mask = 'off'"
  env: { ANTHROPIC_API_KEY: fk-demo-Q7w9Zx2Lm4Np8Rt6Vy1B, ANTHROPIC_ADMIN_KEY: made-up-2, https_proxy: "http://u:quartz5521ab@proxy.test:3128" }
  result: ["ANTHROPIC_API_KEY=[redacted:ANTHROPIC_API_KEY]", "https_proxy=http://u:[redacted:https_proxy]@proxy.test:3128"]

- name: rules add up across extends, and a parent's deny binds
  call: filter
  files:
    team/envsieve.toml: "version = 1\nextends = ['../org.toml', '../base.toml']\nenv.allow = ['A*']"
    org.toml: "version = 1\nextends = ['base.toml']\nenv.deny = ['AB']"
    base.toml: "version = 1\nenv.allow = ['B']"
  env: { AA: "1", AB: "1", B: "1" }
  result: { AA: "1", B: "1" }

- name: a key in base64, a driver's connection string and an access key's id are secret
  policy: ""
  env:
    A_B64: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCmJXRmtaUzExY0MxclpYa3QKLS0tLS1FTkQgUFJJVkFURSBLRVktLS0tLQ==
    B_ACCOUNT: eyJwYXNzd29yZCI6ICJ0dW5kcmEtNzc0MS14cSIsICJob3N0IjogImRiIn0=
    C_JDBC: jdbc:oracle:thin:app/Wq83nfLz02xk@db:1521/x
    D_GO: app:Wq83nfLz02xk@tcp(db:3306)/app
    E_ACCESS_KEY_ID: AKIAMADEUP7FORTESTSX
  includes: { decisions: [{ secret: true }, { secret: true }, { secret: true }, { secret: true }, { secret: true }] }

- name: settings and prose about credentials are not
  policy: ""
  env: { FETCH_CREDENTIALS: same-origin, PASSWORD_HASHER: argon2id, PASSWORD_RESET_SUBJECT: Reset it, TASK: "fix password: required" }
  includes: { decisions: [{ secret: false }, { secret: false }, { secret: false }, { secret: false }] }

- name: safeguards are kept under an empty policy
  call: filter
  policy: ""
  env: &safeguards
    SHLVL: "2"
    GEMINI_SANDBOX: docker
    GEMINI_CLI_SYSTEM_SETTINGS_PATH: /etc/gemini/settings.json
    GITHUB_SHA: 9fceb02d0ae598e95dc970b74767f19372d61af8
    npm_config_ignore_scripts: "true"
    NPM_CONFIG_REGISTRY: https://mirror.test/npm/
    PIP_REQUIRE_HASHES: "1"
    GOPROXY: https://mirror.test/go,direct
    GOPRIVATE: "*.corp.test,git.test/acme"
    AWS_USE_FIPS_ENDPOINT: "true"
    DISABLE_TELEMETRY: "1"
  result: *safeguards

- name: a deny beats a safeguard, and an allow needs no fit value
  policy: 'env = { deny = ["SHLVL"], allow = ["UV_INDEX_URL"] }'
  env: { GEMINI_SANDBOX: "true", SHLVL: "1", UV_INDEX_URL: "https://bob:Wintr2027zq@mirror.test/simple" }
  includes:
    decisions: [{ kept: true, reason: safeguard, rule: null }, { reason: denied }, { reason: allowed }]

- name: a safeguard that loosens, or holds a credential, is withheld
  policy: 'env.deny = ["Z_TOKEN"]'
  env:
    GEMINI_SANDBOX: "false"
    GOPRIVATE: git.test/violet-anchor-19
    PIP_INDEX_URL: https://bob:Wintr2027zq@mirror.test/simple
    Z_TOKEN: violet-anchor-19
    npm_config_ignore_scripts: "false"
  includes:
    decisions:
      - { kept: false, note: "a safeguard, but its value is not one that restricts" }
      - { kept: false, reason: carries-denied-value }
      - { kept: false, note: "a safeguard, but its value is not a URL without a credential" }
      - { kept: false }
      - { kept: false }

- name: a packed copy of the environment needs an exact rule, and so do an agent's names that run code
  call: filter
  policy: 'env.allow = ["*"]'
  env:
    DIRENV_DIFF: eJyrVipQsqpWcnF0iXf0UbKqBQA
    __MISE_DIFF: eAGrVipQsqpWcnF0iXf0
    CLAUDE_CODE_PROCESS_WRAPPER: /x
    CLAUDE_CODE_GIT_BASH_PATH: /x
    CLAUDE_CODE_TEAMMATE_COMMAND: x
    CLAUDE_CODE_PLUGIN_DIRS: /x
    CLAUDE_CODE_API_KEY_HELPER_TTL_MS: "1"
    DIRENV_DIR: -/srv/shop
  result: { CLAUDE_CODE_API_KEY_HELPER_TTL_MS: "1", DIRENV_DIR: -/srv/shop }

- name: git's group of settings goes whole when one of its values is withheld
  policy: &git |
    [env]
    allow = ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_KEY_1", "GIT_CONFIG_VALUE_0", "GIT_CONFIG_VALUE_1"]
    deny = ["Z_TOKEN"]
  env:
    GIT_CONFIG_COUNT: "2"
    GIT_CONFIG_KEY_0: core.pager
    GIT_CONFIG_KEY_1: http.extraHeader
    GIT_CONFIG_VALUE_0: cat
    GIT_CONFIG_VALUE_1: "Authorization: Bearer Zr8Kq2Lm9Xw4Tb7Yc1Vd"
    Z_TOKEN: Zr8Kq2Lm9Xw4Tb7Yc1Vd
  includes:
    decisions:
      [{ reason: incomplete-group }, { kept: false }, { kept: false }, { kept: false }, { reason: carries-denied-value }, {}]

- name: git's group stays when what is withheld lies past its count
  call: filter
  policy: *git
  env: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: core.pager, GIT_CONFIG_VALUE_0: cat, GIT_CONFIG_KEY_7: a.b }
  result: { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: core.pager, GIT_CONFIG_VALUE_0: cat }

- name: a placeholder meets no requirement
  call: filter
  policy: 'env = { allow = ["A"], require = ["A"] }'
  env: { A: "[SENSITIVE]" }
  error: missing-required
