# Sourced by the two package tests: runs the main job through whatever was installed in this folder.
# shellcheck shell=bash

try=$(mktemp -d)
trap 'rm -rf "$try"' EXIT
secret=tundra-7741-xq
# The secret is withheld, and masked where the child prints it all the same.
child="echo \${A_TOKEN:-withheld} $secret"

expect_masked() {
  local output
  output=$(env -i PATH="$PATH" A_TOKEN="$secret" "$@")
  [ "$output" = "withheld [redacted:A_TOKEN]" ] || { echo "$1 printed: $output" >&2 && return 1; }
}

try_command() {
  [ "$(head -c 2 "$1")" != '#!' ] || { echo "$1 is a script" >&2 && return 1; }
  expect_masked "$1" run -- sh -c "$child"
}

# try_npm NAME SPEC
try_npm() (
  mkdir "$try/$1" && cd "$try/$1"
  echo '{"private": true}' >package.json
  npm install --silent --no-audit --no-fund "$2"
  try_command node_modules/.bin/envsieve
  local call="Policy.default().spawnSync('sh', ['-c', process.argv[1]], { stdio: 'inherit' })"
  expect_masked node -e "const { Policy } = require('envsieve'); $call" "$child"
  expect_masked node --input-type=module -e "import { Policy } from 'envsieve'; $call" "$child"
  test -f node_modules/envsieve/bindings/node/dist/index.d.ts
  echo "ok: $1"
)

# try_pip NAME SPEC
try_pip() (
  cd "$try"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
  try_command "$1/bin/envsieve"
  expect_masked "$1/bin/python" -c "import envsieve, sys; envsieve.Policy.default().run(sys.argv[1], shell=True)" "$child"
  ls "$1"/lib/*/site-packages/envsieve/{py.typed,_native.pyi} >/dev/null
  echo "ok: $1"
)

# user_crate FOLDER DEPENDENCY: a program that depends on envsieve as a user's would.
user_crate() {
  mkdir -p "$1/src"
  printf '[package]\nname = "user"\nedition = "2024"\n\n[dependencies]\nenvsieve = %s\n' "$2" >"$1/Cargo.toml"
  cat >"$1/src/main.rs" <<'RUST'
fn main() -> envsieve::Result<()> {
    envsieve::Policy::default()?.command("sh").arg("-c").args(std::env::args().skip(1)).status().map(drop)
}
RUST
}
