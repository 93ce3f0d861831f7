"""Each client goes on trusting what it trusted before, and the broker."""

import json
import ssl
from pathlib import Path

import pytest
from desk import API, CLIENTS, CURL, PYTHON

GIT = "git ls-remote $url/v1/x"
NPM = f"{CLIENTS}/npm ping --fetch-retries=0 --no-update-notifier --registry $url/v1/"
PIP = f"{PYTHON} -m pip index versions --retries 0 --disable-pip-version-check -i $url/v1/ made-up"
WGET = "wget -q -t1 -O- $url/v1/x"
# A client, and the variable or the file that names the company's authority for it.
SETUPS = {
    "PIP_CERT": (PIP, "PIP_CERT", "{ca}"),
    "pip.conf": (PIP, "~/.config/pip/pip.conf", "[global]\ncert = {ca}\n"),
    "npm_config_cafile": (NPM, "npm_config_cafile", "{ca}"),
    "NPM_CONFIG_CAFILE": (NPM, "NPM_CONFIG_CAFILE", "{ca}"),
    "npmrc": (NPM, "~/.npmrc", "; ours\r\ncafile = ${{HOME}}/company-ca.pem\r\n"),
    "npmrc, inline": (NPM, "~/.npmrc", "ca[]={pem}\n"),
    "sslCAInfo": (GIT, "~/.gitconfig", "[http]\nsslCAInfo = ~/company-ca.pem\n"),
    "sslCAInfo of a URL": (GIT, "~/.gitconfig", '[http "https://*.test"]\nsslCAInfo = {ca}\n'),
    "wgetrc": (WGET, "~/.wgetrc", "ca_certificate = {ca}\n"),
}


@pytest.fixture
def authority(desk):
    """The company's authority, which nothing names yet."""
    desk.policy.write_text(desk.policy.read_text().replace("network@1", "network@2"))
    desk.machine.env["https_proxy"] = desk.proxy.url
    return Path(desk.machine.env.pop("SSL_CERT_FILE"))


def hosts_reached(desk, client):
    desk.sh(f"for url in {API} https://other.test; do {client} || true; done")
    return {request.headers["Host"] for request in desk.site.seen}


def trusted_by(desk, variable, **env):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=desk.output(f'sed -n /-BEGIN/,/-END/p "${variable}"', env=env))
    return [value for one in context.get_ca_certs() for [(name, value)] in one["subject"] if name == "commonName"]


@pytest.mark.parametrize("name", SETUPS)
def test_a_client_keeps_its_own_authority_and_no_other_gains_it(desk, authority, name):
    client, place, text = SETUPS[name]
    text = text.format(ca=authority, pem=json.dumps(authority.read_text()))
    if place.startswith("~"):
        desk.machine.write(place, text)
    else:
        desk.machine.env[place] = text
        desk.policy.write_text(desk.policy.read_text().replace("[[", f'env.allow = ["{place}"]\n[[', 1))
    assert hosts_reached(desk, client) == {"api.shop.test", "other.test"}
    assert desk.sh("curl -sS https://other.test").returncode == 60


def test_wget_needs_no_settings_and_keeps_the_systems(desk, authority):
    settings = desk.machine.write("~/system", f"user_agent = ours\nca-certificate = {authority}\npassword = made-up\n")
    desk.machine.env["SYSTEM_WGETRC"] = str(settings)
    assert hosts_reached(desk, WGET) == {"api.shop.test", "other.test"}
    assert (desk.keys_seen("User-Agent"), "made-up" in desk.output("cat $SYSTEM_WGETRC")) == (["ours"] * 2, False)


@pytest.mark.parametrize(
    ("client", "setup"), [(NPM, "echo cafile={} >.npmrc"), (GIT, "git config http.sslCAInfo {}")], ids=["npm", "git"]
)
def test_a_projects_setting_serves_its_client_but_gets_no_server_a_key(desk, authority, client, setup):
    desk.machine.shell(setup.format(authority))
    assert hosts_reached(desk, client) == {"other.test"}
    assert "certificate" in desk.output(f"{CURL} {API}/v1/x")
    desk.machine.env["SSL_CERT_FILE"] = str(authority)
    assert hosts_reached(desk, client) == {"api.shop.test", "other.test"}


@pytest.mark.parametrize("variable", ["AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"])
def test_a_variable_gains_only_the_runs_authority(desk, authority, variable):
    desk.policy.write_text(desk.policy.read_text().replace("[[", f'env.allow = ["{variable}"]\n[[', 1))
    own, runs = trusted_by(desk, variable, **{variable: str(authority)})
    assert (own, runs.startswith("envsieve run")) == ("Test authority", True)
    assert own not in trusted_by(desk, "SSL_CERT_FILE", **{variable: str(authority)})


@pytest.mark.parametrize(
    ("variable", "file", "text"),
    [
        ("AWS_CA_BUNDLE", "~/.aws/config", "[default]\nca_bundle = {}\n"),
        ("CARGO_HTTP_CAINFO", "~/.cargo/config.toml", '[http]\ncainfo = "{}" # ours\n'),
    ],
)
def test_a_setting_that_a_variable_overrides_is_kept(desk, authority, variable, file, text):
    desk.machine.write(file, text.format(authority))
    assert trusted_by(desk, variable)[:-1] == ["Test authority"]


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE"])
def test_the_public_roots_stay_when_ssl_cert_file_names_a_companys(desk, authority, variable):
    assert "ISRG Root X1" in trusted_by(desk, variable, SSL_CERT_FILE=str(authority))
    assert trusted_by(desk, "SSL_CERT_FILE", SSL_CERT_FILE=str(authority))[:-1] == ["Test authority"]
