"""The copy of a start-up file runs in bash as the file does, but for the passwords in its commands."""

import random
import shlex

import pytest
from made_up_home import as_each_user
from systems import LIKE_DOCKER

COMMANDS = [
    ["curl", "-su", "ann:@@", "a.test"],
    ["curl", "--user", "ann:@@"],
    ["mysql", "-uann", "-p@@", "shop"],
    ["mysql", "--password=@@", "shop"],
    ["sshpass", "-p", "@@", "ssh", "-p", "22"],
    ["redis-cli", "-a", "@@", "ping"],
    ["wget", "--user", "ann", "--password", "@@", "a.test"],
    ["nmcli", "connect", "home", "password", "@@"],
    ["sqlplus", "ann/@@@shop"],
    ["shopctl", "-u", "ann", "-p", "@@", "up"],
]
PROGRAMS = "shopt -s expand_aliases\n" + "".join(
    f'{name}() {{ printf "%s\\t" {name} "$@"; echo; }}\n' for name in sorted({words[0] for words in COMMANDS})
)


def in_double_quotes(text):
    return '"' + "".join("\\" * (sign in '"$`\\') + sign for sign in text) + '"'


def escaped(text):
    return "".join("\\" * (not sign.isalnum() and sign not in "-:=.") + sign for sign in text)


def generated(count):
    """Each line of a script, and the words that it runs. Only passwords hold a Q."""
    draw = random.Random(7)
    for number in range(count):
        words = draw.choice(COMMANDS)
        password = "".join(draw.choices("Qab19$!&;()#* '\"\\`", k=draw.randrange(8))) + "Q"
        quote = draw.choice([shlex.quote, in_double_quotes, escaped])
        command = " ".join(quote(word.replace("@@", password)) if "@@" in word else word for word in words)
        lines = [
            f"{command}; true",
            f'printf "%s\\n" "$({command})"',
            f"alias a{number}={shlex.quote(command)}\na{number}",
            f"alias a{number}={in_double_quotes(command)}\na{number}",
            f"f() {{ {command}; }}; f",
        ]
        yield draw.choice(lines), words, password


def as_printed(words, password):
    return "".join(word.replace("@@", password) + "\t" for word in words)


@as_each_user
@pytest.mark.parametrize("system", [[], LIKE_DOCKER], ids=["with namespaces", "like Docker"])
def test_a_command_loses_its_password_and_nothing_else(home, system):
    home.user = [*system, *home.user]
    cases = list(generated(400))
    home.write(".bashrc", PROGRAMS + "".join(f"{line}\n" for line, _, _ in cases))
    assert home.shell("bash ~/.bashrc").splitlines() == [as_printed(*case[1:]) for case in cases]

    assert "Q" not in home.run("cat ~/.bashrc", "run --no-redact")
    printed = home.run("bash ~/.bashrc", "run --no-redact")
    assert printed.splitlines() == [as_printed(words, "withheld" * ("@@" in words)) for _, words, _ in cases]
