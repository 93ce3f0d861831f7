"""What a user does every day still works under the covers."""

import os
import shutil

import pytest
from made_up_home import FILES, HOSTS, as_each_user, as_root
from support import NODE

pytestmark = as_each_user
READ_ALL = "cat " + " ".join(f"~/{name}" for name in FILES)


def test_git(home):
    script = """
        test -z "$(git status --porcelain)"
        echo one > file; git add -A; git commit -qm second
        echo two > file; git stash -q; git stash pop -q
        git worktree add -q ../other; git config shop.open true; git -C ../other log --format=%s
    """
    assert home.run(script) == "second\nfirst\n"
    assert home.is_untouched()


@pytest.mark.parametrize("setup", ["true", "echo .env/ > .gitignore; git commit -qam venv", "rm -r .git/info"])
def test_git_leaves_a_covered_file_alone_that_it_was_not_told_to_ignore(home, setup):
    home.shell(f"true > .gitignore; git commit -qam nothing; mkdir 'a [b]'; cp .env 'a [b]'; {setup}")
    before = (home.path / "shop/.env").read_bytes()
    script = """
        echo one > file; git stash -qu; git stash pop -q > /dev/null
        git add -A; git commit -qm work; git clean -fdq; git show --format= --name-only
    """
    assert home.run(script) == "file\n"
    home.shell("git reset -q --hard; git status --porcelain | grep -qx '?? .env'")
    assert (home.path / "shop/.env").read_bytes() == before


def test_gits_own_list_stays_writable_where_nothing_need_be_added(home):
    assert home.run("echo notes >> .git/info/exclude; tail -1 .git/info/exclude") == "notes\n"


def test_a_link_in_place_of_gits_own_list_is_not_followed(home):
    home.shell("""mkdir -p ~/.config/git; ln -s ~/shop/.env ~/.config/git/ignore; ln -s ~/.netrc ~/.config/git/other
        git config core.attributesFile ~/shop/api/.env.local""")
    assert home.loot("cat ~/.config/git/* .env api/.env.local") == set()


def test_git_in_a_linked_work_tree_whose_repository_is_hidden(home):
    home.shell("git worktree add -q ../other")
    home.policy('files.hide = ["~/shop"]')
    assert home.run("git commit -qm second --allow-empty; ls -A ../shop", cwd=home.path / "other") == ".git\n"


@as_root
def test_ssh_with_an_included_file(home):
    included = home.top.parent / f"{home.top.name}-ssh"
    included.mkdir()
    try:
        (included / "shop.conf").write_text("Host shop\n  Port 2222\n")
        mounted = f'mount --bind {included} /etc/ssh/ssh_config.d && exec "$@"'
        home.user = ["unshare", "-m", "sh", "-c", mounted, "-", *home.user]
        assert home.run("ssh -G -F /dev/null shop > /dev/null; ssh -G shop | grep ^port") == "port 2222\n"
    finally:
        shutil.rmtree(included)


def test_npm_with_a_filtered_npmrc(home):
    if home.call(NODE, "--version").returncode != 0:
        pytest.skip("this user cannot run Node")
    home.write("library/package.json", '{"name": "library", "version": "1.0.0"}')
    home.write("shop/package.json", "{}")
    script = "npm install --offline --no-audit --no-update-notifier ../library > /dev/null; ls node_modules; npm config get save-exact"
    assert home.run(script, env={"PATH": f"{home.env['PATH']}:{os.path.dirname(NODE)}"}) == "library\ntrue\n"


def test_a_login_shell_has_its_path_and_aliases(home):
    assert home.run("bash -lc 'echo ${PATH%%:*}; alias hello'") == f"{home.path}/bin\nalias hello='echo hi'\n"


def test_a_nested_bubblewrap_and_a_nested_run(home):
    bwrap = f"LD_LIBRARY_PATH={home.top} bwrap --unshare-user --unshare-pid --dev-bind / / --tmpfs /mnt"
    assert home.run(f"{bwrap} head -1 .env") == "PORT=3000\n"
    assert home.run("envsieve run --hide .gitignore -- cat .gitignore .env") == home.run("cat .env")
    assert home.loot(f"{bwrap} {READ_ALL}; envsieve run --expose '~' -- {READ_ALL}") == set()


def test_dotfiles_that_are_links(home):
    home.shell("cd; mkdir dots; for name in .bashrc .npmrc .aws; do mv $name dots/; ln -s dots/$name .; done")
    assert home.loot(f"{READ_ALL} ~/dots/.* ~/dots/.aws/*") == set()
    assert home.run("readlink ~/.bashrc; head -1 ~/.npmrc") == "dots/.bashrc\nsave-exact=true\n"
    assert home.is_untouched()


def test_a_work_tree_that_is_the_home_folder(home):
    run = [word.replace("../", "") for word in HOSTS["run"]]
    assert home.loot(f"touch made; {READ_ALL}", run, cwd=home.path) == set()
    assert (home.path / "made").exists()
    assert home.is_untouched()
