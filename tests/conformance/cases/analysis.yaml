- name: a new wildcard widens, with an example
  call: diff
  policy: 'env.allow = ["AWS_REGION", "OLD"]'
  newer: "version = 1\nenv.allow = ['AWS_*']"
  result:
    widened: [{ section: env.allow, rule: "AWS_*", example: AWS_EXAMPLE }]
    narrowed: [{ section: env.allow, rule: OLD, example: OLD }]

- name: a policy under its ceiling does not widen it
  call: diff
  policy: 'env = { allow = ["APP_*", "*_URL"], deny = ["*_SECRET"] }'
  newer: "version = 1\nenv = { allow = ['APP_A*B', 'APP_X_SECRET', 'X*_URL'], deny = ['*secret'] }"
  includes: { widened: [] }

- name: lifting a deny widens the allow that it cut into
  call: diff
  policy: 'env = { allow = ["APP_*"], deny = ["*_SECRET"] }'
  newer: "version = 1\nenv.allow = ['APP_*']"
  includes:
    widened: [{ section: env.allow, rule: "APP_*", example: APP_SECRET }, { section: env.deny, rule: "*_SECRET" }]

- name: naming what runs code widens, though a wildcard matched it
  call: diff
  policy: 'env.allow = ["NODE_*"]'
  newer: "version = 1\nenv.allow = ['NODE_*', 'NODE_OPTIONS', 'NODE_ENV']"
  includes: { widened: [{ example: NODE_OPTIONS }] }

- name: every section can widen
  call: diff
  policy: |
    env.secret = ["S"]
    kubernetes.secret_keys = ["{job}-env/*"]
  newer: |
    version = 1
    env = { set = ["T"], public = ["P"] }
    process.isolate = "off"
    [kubernetes]
    secret_keys = ["{job}-env/key", "*-env/key"]
    secret_volumes = ["v"]
    env_from = ["*"]
    service_accounts = ["a"]
    token_audiences = ["sts"]
    inherit_volumes = ["pvc/w"]
    sidecars = [{ name = "proxy", image = "mesh:*" }]
    routes = ["hostPath"]
  includes:
    widened:
      - { section: env.set }
      - { section: env.secret, example: S }
      - { section: env.public }
      - { section: kubernetes.secret_keys, example: EXAMPLE-env/key }
      - { section: kubernetes.secret_volumes }
      - { section: kubernetes.env_from, example: secret/EXAMPLE }
      - { section: kubernetes.service_accounts }
      - { section: kubernetes.token_audiences }
      - { section: kubernetes.inherit_volumes }
      - { section: kubernetes.sidecars }
      - { section: kubernetes.routes }
      - { section: process.isolate }

- name: check runs the expectations and finds each kind of slip
  call: lint
  policy: |
    presets = ["posix@2"]
    [env]
    allow = [
      "DB_*",
      "APP_*",
      "APP_MODE",
      "PATH",
      "ANTHROPIC_*",
    ]
    deny = ["db*", "NEVER_LISTED", "HOME"]
    require = ["UNLISTED"]
    [kubernetes]
    env_from = ["configmap/flags"]
    [expect]
    kept = ["APP_X", "DB_URL"]
    withheld = ["APP_Y"]
  includes:
    - { code: shadowed-allow, rule: "DB_*", source: "envsieve.toml:5" }
    - { code: redundant-allow, rule: APP_MODE }
    - { code: redundant-allow, rule: PATH }
    - { code: admits-admin-credential, rule: "ANTHROPIC_*" }
    - { code: unmeetable-require }
    - { code: env-from, is_note: true }
    - { code: expect-failed, rule: DB_URL }
    - { code: expect-failed, rule: APP_Y }

- name: a careful policy has nothing to report
  call: lint
  policy: |
    presets = ["claude-code@2", "bedrock@2", "toolchains@1"]
    [env]
    allow = ["NODE_*", "NODE_OPTIONS", "OPENAI_*"]
    deny = ["OPENAI_ADMIN_KEY"]
    set = ["RUN_ID"]
    require = ["RUN_ID"]
  result: []

- name: a superseded preset is a note, unless its successor is there too
  call: lint
  policy: 'presets = ["posix@1", "codex@1", "codex@2", "vertex@1"]'
  includes: [{ code: superseded-preset, is_note: true, rule: posix@1 }]

- name: a starter picks presets, denies credentials, spares shared ones and holds no value
  call: starter
  env:
    PATH: /bin
    ANTHROPIC_API_KEY: fk-demo-Q7w9Zx2Lm4Np8Rt6Vy1B
    LLM_KEY: fk-demo-Q7w9Zx2Lm4Np8Rt6Vy1B
    AWS_SECRET_ACCESS_KEY: Tb7Yc1VdZr8Kq2Lm9Hs5Ne3P
    DATABASE_URL: postgres://app:Wq83nfLz02xk@db.test/app
    'ODD"NAME': x
  result: |
    # What an agent inherits. Anything that no rule allows is withheld; `envsieve explain` shows why.
    version = 1
    presets = ["posix@2", "network@2", "claude-code@2"]
    # The agent gets these credentials. To withhold one, add it to `deny`.
    #   ANTHROPIC_AUTH_TOKEN (claude-code@2, if it is set)
    #   ANTHROPIC_CUSTOM_HEADERS (claude-code@2, if it is set)
    #   ANTHROPIC_FOUNDRY_API_KEY (claude-code@2, if it is set)
    #   ANTHROPIC_IDENTITY_TOKEN (claude-code@2, if it is set)
    #   CLAUDE_CODE_OAUTH_TOKEN (claude-code@2, if it is set)

    [env]
    # For review: take the # off what the agent needs. `envsieve discover` finds what it reads.
    allow = [
      # "ODD\"NAME",
      # "LLM_KEY",  # a secret that a granted variable shares
    ]
    # These look like credentials. They cannot be allowed, nor passed on under another name.
    deny = [
      "AWS_SECRET_ACCESS_KEY",
      "DATABASE_URL",
    ]

    # The agent gets a stand-in for each key below, which works on these routes alone.
    [[broker]]
    name = "ANTHROPIC_API_KEY"
    to = ["api.anthropic.com/*"]
    # base_url = "ANTHROPIC_BASE_URL"  # for clients that ignore proxies

- name: discover reads JavaScript and TypeScript
  call: discover
  files:
    envsieve.toml: "version = 1\nenv.allow = ['KEPT', 'IDLE_*']"
    a.ts: |
      const { B, C: c, D = "x" } = process.env;
      use(process.env.A, process.env?.["E"], process.env.KEPT, "F" in process.env);
      // process.env.COMMENT
      process.env.WRITTEN = "1"; delete process.env["GONE"];
      const env = process.env, NAME = "H";
      use(env.G, env.length, process.env[NAME], import.meta.env.I, Deno.env.get("J"));
      process.env[`X_${id}`];
  includes:
    withheld: [{ name: A, line: 2, file: a.ts, reason: unlisted }, { name: B }, { name: C }, { name: D }, { name: E }, { name: F }, { name: G }, { name: H }, { name: I }, { name: J }]
    dynamic: [{ line: 5 }, { line: 7 }]
    unused: [{ rule: "IDLE_*", source: "envsieve.toml:2" }]

- name: discover reads Python, Rust and Go
  call: discover
  files:
    envsieve.toml: "version = 1"
    a.py: |
      from os import environ, getenv
      a = os.environ["A"], os.environ.get(
          "B", "x"), getenv('C'), "D" not in os.environ
      os.environ["WRITTEN"] = environ.get("E")
      os.getenv("X_" + name)
    b.rs: 'const KEY: &str = "G"; fn f() { std::env::var("F"); env::var_os(KEY); option_env!("H"); env::vars(); }'
    c.go: "func f() { os.Getenv(\"I\"); os.LookupEnv(`J`); os.Getenv(name) }"
  includes:
    withheld: [{ name: A }, { name: B, line: 2 }, { name: C, line: 3 }, { name: D }, { name: E }, { name: F }, { name: G }, { name: H }, { name: I }, { name: J }]
    dynamic: [{ file: a.py, line: 5 }, { file: b.rs }, { file: c.go }]

- name: discover follows accessors, aliases and schemas from file to file
  call: discover
  files:
    envsieve.toml: "version = 1"
    lib/vars.ts: |
      export const need = (name: string) => process.env[name];
      export default process.env;
      z.object({ C: z.string() }).parse(process.env);
    main.ts: |
      import vars, { need } from "./lib/vars";
      use(need("A"), vars.B, translate("HELLO"));
    settings.py: "class Settings(BaseSettings):\r\n    d: int\r\n"
  includes:
    withheld: [{ name: A, file: main.ts, line: 2 }, { name: B }, { name: C }, { name: D }]

- name: discover reads shell and Dockerfiles
  call: discover
  files:
    envsieve.toml: "version = 1"
    start: |
      #!/bin/sh
      OWN=1; B=${B:-2}  # $COMMENT
      for item in $A '$QUOTED' \$ESCAPED "it's ${C}" $OWN $1 $RANDOM; do echo $item ${!item}; done
    Dockerfile: "ARG VERSION=1\nENV MODE prod\nCMD run $VERSION $MODE $D"
  includes:
    withheld: [{ name: A, line: 3 }, { name: B }, { name: C }, { name: D, file: Dockerfile }]
    dynamic: [{ file: start, line: 3 }]

- name: a folder without source is an error, and never clean
  call: discover
  policy: ""
  error: no-source

- name: a safeguard meets a requirement and an expectation
  call: lint
  policy: |
    env.require = ["GEMINI_SANDBOX"]
    expect.kept = ["SHLVL"]
  result: []
