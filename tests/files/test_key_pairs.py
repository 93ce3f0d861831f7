"""A private key is masked, and its public key and certificate are not, although they share bytes."""

import shutil

import pytest
from made_up_home import HOSTS

SSH = """ssh-keygen -q -C ann -f $key {}; ssh-keygen -q -N '' -t ed25519 -f ~/ca_$turn
    ssh-keygen -q -s ~/ca_$turn -I ann $key.pub; cat $key*.pub > $public"""
TLS = "openssl req -x509 -nodes -subj /CN=$(seq -s '' $turn) -keyout $key -out $public -newkey {} 2> /dev/null"
PAIRS = [
    SSH.format("-N '' -t ed25519"),
    SSH.format("-N heron27 -a 1 -t ed25519"),
    SSH.format("-N '' -t ecdsa"),
    SSH.format("-N '' -t rsa -b 2048"),
    SSH.format("-N '' -t rsa -b 2048 -m PEM"),
    TLS.format("rsa:2048"),
    TLS.format("ec -pkeyopt ec_paramgen_curve:P-256"),
]


@pytest.mark.parametrize("make", PAIRS)
def test_only_the_private_key_of_a_pair_is_masked(home, make):
    if not shutil.which(make.split()[0]):
        pytest.skip(f"needs {make.split()[0]}")
    # Each turn shifts a certificate's bytes, so that one of them lines up with the key's in base64.
    home.shell(f"for turn in 1 2 3; do key=~/.ssh/id_$turn public=~/public_$turn; {make}; done")
    public = home.shell("cat ~/public_*")
    done = home.call(*HOSTS["run"], "cat ~/public_*")
    assert (done.stdout, done.stderr) == (public, "")

    private = home.shell("cat ~/.ssh/id_[123]")
    shown = home.run("cat", input=private)
    bodies = [line for line in shown.splitlines() if not line.startswith("-----")]
    assert bodies
    assert all(line.startswith("[redacted:id_") and line.endswith("]") for line in bodies), shown
