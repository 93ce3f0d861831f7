"""A child cannot read a withheld value from any ancestor, in any host and for any kind of user."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import BASE_ENV, BINARY, NODE, NODE_PACKAGE, PYTHONPATH, RELEASE, TOKEN

# Counts readable environments that hold the value. Printing it would only test the redactor.
SNOOP = 'pid=$PPID; while [ "$pid" -gt 1 ]; do grep -l API_TOKEN= /proc/$pid/environ; pid=$(sed -n "s/^PPid:\t//p" /proc/$pid/status); done 2>/dev/null | wc -l'

HOSTS = {
    "run": [BINARY, "run", "--policy", "p.toml", "--", "sh", "-c", SNOOP],
    "run --no-redact": [BINARY, "run", "--no-redact", "--policy", "p.toml", "--", "sh", "-c", SNOOP],
    "rust": [RELEASE / "examples/spawn", "p.toml", "sh", "-c", SNOOP],
    "node": [
        NODE,
        "-e",
        "require(process.argv[1]).Policy.load('p.toml').spawn('sh', ['-c', process.argv[2]], { stdio: 'inherit' })",
        NODE_PACKAGE,
        SNOOP,
    ],
    "python": [
        sys.executable,
        "-c",
        "import envsieve, sys; envsieve.Policy.load('p.toml').run(sys.argv[1], shell=True)",
        SNOOP,
    ],
}
USERS = {
    "root": [],
    "root in a container": ["setpriv", "--bounding-set=-sys_admin,-perfmon,-sys_ptrace"],
    "an ordinary user": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def under_a_parent(command, isolate="required", prefix=(), folder="."):
    Path(folder, "p.toml").write_text(f'version = 1\npresets = ["posix@1"]\nprocess.isolate = "{isolate}"')
    env = {**BASE_ENV, "API_TOKEN": TOKEN, "PYTHONPATH": PYTHONPATH}
    command = [*prefix, "sh", "-c", '"$@"; exit $?', "-", *command]
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.fixture
def open_folder():
    """A copy of the binary where any user can reach it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(BINARY, folder)
        yield folder


@pytest.mark.parametrize("host", HOSTS)
def test_ancestors_are_hidden_unless_isolation_is_off(host):
    assert under_a_parent(HOSTS[host], "auto") == "0"
    assert under_a_parent(HOSTS[host], "off") != "0"


@as_root
@pytest.mark.parametrize("user", USERS)
def test_ancestors_are_hidden_from_every_kind_of_user(user, open_folder):
    command = ["./envsieve", *HOSTS["run"][1:]]
    assert under_a_parent(command, "required", USERS[user], open_folder) == "0"
    assert under_a_parent(command, "off", USERS[user], open_folder) != "0"


@as_root
@pytest.mark.parametrize("user", USERS)
def test_git_a_compiler_and_a_nested_sandbox_still_work(user, open_folder):
    # It may be installed where only root can reach, with a library beside it.
    bwrap = Path(shutil.which("bwrap"))
    for file in (bwrap, *bwrap.parent.parent.glob("lib/libcap.so*")):
        shutil.copy(file, open_folder)
    script = """
        export HOME=$PWD LD_LIBRARY_PATH=$PWD; mkdir work; cd work
        git init -q && git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m one
        echo 'int main(void) { return 0; }' | cc -x c - && ./a.out && mkdir b && mv a.out b/
        ~/bwrap --unshare-user --unshare-pid --dev-bind / / --tmpfs /mnt echo nested
    """
    command = ["./envsieve", "run", "--policy", "p.toml", "--", "sh", "-ec", script]
    assert under_a_parent(command, "required", USERS[user], open_folder) == "nested"


@as_root
@pytest.mark.parametrize("user", ["root", "root in a container"])
def test_root_can_still_install_packages_and_write_other_users_files(user):
    script = """
        mkdir -p pkg/DEBIAN pkg/opt db/updates; touch pkg/opt/file db/status
        printf 'Package: demo\\nVersion: 1\\nArchitecture: all\\nMaintainer: none\\nDescription: none\\n' > pkg/DEBIAN/control
        dpkg-deb --build pkg demo.deb > /dev/null
        PATH=$PATH:/usr/sbin:/sbin dpkg --admindir=db --instdir=root --log=log --install demo.deb > /dev/null
        chown 1234:1234 root/opt/file; chmod 600 root/opt/file; echo more >> root/opt/file
        setpriv --reuid=4321 true; stat -c %u root/opt/file
    """
    Path("root").mkdir()
    assert (
        under_a_parent([BINARY, "run", "--policy", "p.toml", "--", "sh", "-ec", script], prefix=USERS[user]) == "1234"
    )


def test_the_parent_itself_stays_unrestricted():
    program = "import envsieve, os; envsieve.Policy.load('p.toml').run('true'); print(len(open(f'/proc/{os.getppid()}/environ').read()))"
    assert int(under_a_parent([sys.executable, "-c", program])) > 0


def test_envsieve_can_run_inside_itself():
    run = [BINARY, "run", "--policy", "p.toml", "--"]
    assert under_a_parent([*run, *run, "sh", "-c", SNOOP]) == "0"


# Runs its arguments under a seccomp filter that answers "no such call" for Landlock.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""
NO_LANDLOCK = [sys.executable, "-c", WITHOUT_LANDLOCK]
NO_NAMESPACES = [
    "unshare",
    "--user",
    "--map-root-user",
    "sh",
    "-c",
    'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"',
    "-",
]


@as_root
@pytest.mark.parametrize(
    ("system", "mechanism"),
    [(NO_NAMESPACES, "landlock"), ([*NO_LANDLOCK, *USERS["an ordinary user"]], "user-namespace")],
)
def test_where_the_first_choice_is_missing_the_other_one_hides_them(system, mechanism, open_folder):
    command = ["./envsieve", "run", "--audit=log", *HOSTS["run"][2:]]
    assert under_a_parent(command, "required", system, open_folder) == "0"
    assert f'"isolation":"{mechanism}"' in Path(open_folder, "log").read_text()
    assert under_a_parent(command, "off", system, open_folder) != "0"


@pytest.mark.parametrize(
    ("isolate", "status", "message"), [("auto", 0, "no isolation"), ("required", 125, "isolation-unavailable")]
)
def test_with_no_mechanism_auto_says_so_and_required_refuses(isolate, status, message):
    Path("p.toml").write_text(f'version = 1\nprocess.isolate = "{isolate}"')
    command = [*NO_NAMESPACES, *NO_LANDLOCK, BINARY, "run", "--policy=p.toml", "--audit=log", "--", "touch", "started"]
    done = subprocess.run(command, env=BASE_ENV, capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, message in done.stderr, Path("started").exists()) == (status, True, status == 0)
    assert status != 0 or '"isolation":"unavailable"' in Path("log").read_text()


@as_root
def test_a_namespace_that_cannot_be_joined_is_not_chosen():
    setns = {"x86_64": 308, "aarch64": 268}[os.uname().machine]
    refuses_setns = [sys.executable, "-c", WITHOUT_LANDLOCK.replace("444", str(setns)).replace("0x50026", "0x50016")]
    assert under_a_parent([BINARY, "run", "--audit=log", *HOSTS["run"][2:]], "auto", refuses_setns) == "0"
    assert '"isolation":"landlock"' in Path("log").read_text()


@as_root
def test_root_can_still_raise_a_priority():
    if subprocess.run(["prlimit", "--nice=40", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs CAP_SYS_RESOURCE")
    command = ["nice", "-n", "-5", "nice"]
    bare = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    assert under_a_parent([BINARY, "run", "--policy", "p.toml", "--", *command]) == bare
