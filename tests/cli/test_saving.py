"""A command saves a user's file whole or not at all, and leaves it the kind of file that it was."""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest
from support import BASE_ENV, BINARY, envsieve

OLD = json.dumps({"permissions": {"allow": ["x" * 4000]}})
INSTALL = ("hook claude-code --install", ".claude/settings.json")
COMPILE = ("policy compile -o sealed.wasm", "sealed.wasm")
INIT = ("policy init -o new.toml --force", "new.toml")
each_writer = pytest.mark.parametrize(("command", "file"), [INSTALL, COMPILE, INIT], ids=["hook", "compile", "init"])


def in_namespace(script):
    env = {**BASE_ENV, "XDG_STATE_HOME": str(Path.cwd() / "state"), "RUN": BINARY, "OLD": OLD}
    done = subprocess.run(["unshare", "-Urm", "sh", "-ec", script], env=env, text=True, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done


def on_a_full_disk(before, command):
    """Returns the files that are left, without the one that fills the disk."""
    done = in_namespace(f"""
        mkdir disk; mount -t tmpfs -o size=32k disk disk; cd disk; mkdir .claude
        {before}
        cat /dev/zero > filler 2> /dev/null || true
        if $RUN {command}; then exit 1; fi
        rm filler; cp -R . ../after
    """)
    assert "No space left on device" in done.stderr
    return {str(path.relative_to("after")): path.read_text() for path in Path("after").rglob("*") if path.is_file()}


@each_writer
def test_a_full_disk_leaves_no_new_file(command, file):
    assert on_a_full_disk("", command) == {}


@pytest.mark.parametrize(("command", "file"), [INSTALL, COMPILE], ids=["hook", "compile"])
@pytest.mark.parametrize("has_twin", [False, True], ids=["one name", "a hard link"])
def test_a_full_disk_leaves_the_old_file(command, file, has_twin):
    left = on_a_full_disk(f'printf %s "$OLD" > {file}; {f"ln {file} twin" if has_twin else ""}', command)
    assert left == dict.fromkeys([file, "twin"] if has_twin else [file], OLD)


def test_a_full_disk_leaves_no_empty_first_policy():
    assert on_a_full_disk("", "policy init") == {}


@each_writer
def test_a_link_stays_and_its_file_keeps_its_rights(command, file):
    Path(".claude").mkdir()
    real = Path("real").absolute()
    real.write_text(OLD)
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 65534, 65534)
    Path(file).symlink_to(os.path.relpath(real, Path(file).parent))
    before = real.stat()
    with real.open() as reader:
        assert envsieve(*command.split()).returncode == 0
        assert reader.read() == OLD
    after = real.stat()
    assert Path(file).is_symlink()
    assert real.read_bytes() != OLD.encode()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def test_an_access_list_is_kept():
    owner, named_user, group, mask, others = (1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)
    entries = b"".join(struct.pack("<HHi", *entry) for entry in (owner, named_user, group, mask, others))
    Path("new.toml").touch()
    os.setxattr("new.toml", "system.posix_acl_access", struct.pack("<I", 2) + entries)
    assert envsieve(*INIT[0].split()).returncode == 0
    assert os.getxattr("new.toml", "system.posix_acl_access")[4:] == entries


def test_a_link_to_nothing_gets_its_file_with_the_usual_mode():
    Path("new.toml").symlink_to("real")
    assert "exists" in envsieve("policy", "init", "-o", "new.toml").stderr
    assert envsieve(*INIT[0].split(), umask=0o027).returncode == 0
    assert (Path("new.toml").is_symlink(), Path("real").stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize("join", ["ln real new.toml", "touch new.toml; mount --bind real new.toml"])
def test_a_file_that_has_another_name_changes_under_both(join):
    in_namespace(f'echo "$OLD$OLD" > real; {join}; $RUN {INIT[0]}; $RUN policy init -o - | cmp - real')


def test_a_read_only_file_is_refused_and_one_in_a_closed_folder_is_saved():
    run = "setpriv --bounding-set=-dac_override $RUN policy init --force -o"
    in_namespace(f"""
        mkdir closed; touch fixed closed/open; chmod a-w fixed closed
        if {run} fixed; then exit 1; fi
        {run} closed/open
    """)
    assert Path("fixed").read_text() == ""
    assert "version = 1" in Path("closed/open").read_text()


def test_standard_output_and_pipes_are_written_to():
    sealed = envsieve("policy", "compile", "-o", "-", text=False).stdout
    assert envsieve("policy", "compile", "-o", "/dev/stdout", text=False).stdout == sealed
    with Path("redirected").open("w+b") as redirected:
        assert envsieve("policy", "compile", "-o", "/dev/stdout", stdout=redirected).returncode == 0
        assert redirected.read() == sealed
    in_namespace("mkfifo pipe; cat pipe > piped & $RUN policy compile -o pipe; wait")
    assert Path("piped").read_bytes() == sealed
