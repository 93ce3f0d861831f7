"""Real clients, each as its user would call it."""

import base64
import email
import subprocess

import pytest
from desk import API, CLIENTS, KEY, PYTHON
from support import BASE_ENV

GH_TOKEN = "ghp_Wd8Km3Xq7Zb2Nf6Rt1Vy5Hc9Ls4Gp0JeAu3T"
FETCH = "const headers = { authorization: `Bearer ${process.env.SHOP_KEY}` }; fetch(%s, { headers })"
GET = f"""import os, %s as client
client.get("{API}/v1/x", headers={{"Authorization": "Bearer " + os.environ["SHOP_KEY"]}}).raise_for_status()
client.get("https://other.test").raise_for_status()"""


@pytest.mark.parametrize("library", ["requests", "httpx"])
def test_python_3_13(desk, library):
    desk.python(f"import sys; assert sys.version_info >= (3, 13)\n{GET % library}")
    assert desk.keys_seen() == [f"Bearer {KEY}", None]


def test_fetch_takes_the_proxy(desk):
    assert desk.run(CLIENTS / "node", "-e", FETCH % f'"{API}/v1/x"').returncode == 0
    assert desk.keys_seen() == [f"Bearer {KEY}"]


@pytest.mark.parametrize(("env", "path"), [({}, "/v1/x"), ({"SHOP_URL": f"{API}/v1/eu"}, "/v1/eu/x")])
def test_a_base_url_serves_a_client_that_ignores_proxies(desk, env, path):
    desk.policy.write_text('version = 1\npresets = ["posix@1"]')
    desk.broker("SHOP_KEY", "api.shop.test/v1/*", base_url="SHOP_URL")
    desk.run("env", "-u", "NODE_USE_ENV_PROXY", "node", "-e", FETCH % "`${process.env.SHOP_URL}/x`", env=env)
    [request] = desk.site.seen
    assert (request.path, request.headers["Host"], desk.keys_seen()) == (path, "api.shop.test", [f"Bearer {KEY}"])


def test_a_base_url_off_the_routes_is_pointed_out(desk):
    desk.broker("SHOP_KEY", "api.shop.test", base_url="SHOP_URL")
    assert "SHOP_URL leads to no host among" in desk.sh("true", env={"SHOP_URL": "https://other.test"}).stderr


@pytest.mark.parametrize("by_base_url", [False, True], ids=["proxy", "base URL"])
def test_the_anthropic_and_openai_sdks(desk, by_base_url):
    for vendor in ("anthropic", "openai"):
        more = {"base_url": f"{vendor.upper()}_BASE_URL"} if by_base_url else {}
        desk.broker(f"{vendor.upper()}_API_KEY", f"api.{vendor}.com/v1/*", **more)
    desk.site.pages["/"] = lambda visit: visit.reply({"data": [{"id": "made-up"}]})
    code = "import anthropic, openai\nfor sdk in anthropic.Anthropic(), openai.OpenAI(): print(sdk.models.list().data[0].id)"
    done = desk.run(PYTHON, "-c", code, env={"ANTHROPIC_API_KEY": KEY[::-1], "OPENAI_API_KEY": KEY})
    assert done.stdout.split() == ["made-up"] * 2, done.stderr
    assert [request.path for request in desk.site.seen] == ["/v1/models"] * 2
    assert desk.keys_seen() == [f"Bearer {KEY[::-1]}", f"Bearer {KEY}"]


def serve_git(root):
    def page(visit):
        if (
            visit.headers["Authorization"]
            != "Basic " + base64.b64encode(f"x-access-token:{GH_TOKEN}".encode()).decode()
        ):
            return visit.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        path, _, query = visit.path.partition("?")
        request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": visit.command, "REMOTE_USER": "dev"}
        request |= {"CONTENT_TYPE": visit.headers["Content-Type"] or "", "GIT_PROJECT_ROOT": str(root)}
        env = {**BASE_ENV, **request, "GIT_HTTP_EXPORT_ALL": "1"}
        head, _, body = subprocess.check_output(["git", "http-backend"], input=visit.body, env=env).partition(
            b"\r\n\r\n"
        )
        visit.reply(body, 200, email.message_from_bytes(head))

    return page


def test_git_and_gh_reach_the_origin_alone_by_the_routes_that_init_offers(desk):
    machine = desk.machine
    machine.env |= {"GH_TOKEN": GH_TOKEN}
    (machine.bin / "gh").symlink_to(CLIENTS / "gh")
    machine.shell(
        "git init -q --bare ~/hub/acme/shop.git; git init -q --bare ~/hub/acme/payroll.git;"
        "git remote add origin git@github.com:acme/shop.git;"
        "git config --global credential.helper '!gh auth git-credential'"
    )
    offer = machine.shell("envsieve policy init -o -").partition("# [[broker]]")[2]
    desk.policy.write_text(desk.policy.read_text() + "[[broker]]" + offer.replace("\n# ", "\n"))
    desk.site.pages = {"/acme/": serve_git(machine.home / "hub"), "/user": lambda visit: visit.reply({"login": "dev"})}

    # A push of this size is sent in chunks.
    desk.output(
        "git clone -q https://github.com/acme/shop.git one; cd one; head -c 3000000 /dev/urandom >big;"
        "git add big; git commit -qm Big; git push -q origin main; cd ..;"
        "git clone -q https://github.com/acme/shop.git two; cmp one/big two/big"
    )
    assert desk.output("gh api user --jq .login") == "dev\n"
    assert desk.keys_seen()[-1] == f"token {GH_TOKEN}"
    for other in ("git clone https://github.com/acme/payroll.git", "gh api -X DELETE repos/acme/shop"):
        done = desk.sh(other)
        assert (done.returncode != 0, "403" in done.stderr, "answered 401" in done.stderr) == (True, True, False)
