"""`envsieve run` under an interactive shell, on a real pseudo-terminal."""

import sys
import termios
from pathlib import Path

import pytest
from support import BINARY, MASK, TOKEN, wait_until
from terminal import PROMPT, Terminal


@pytest.fixture
def terminal():
    terminal = Terminal()
    settings = termios.tcgetattr(terminal.slave)
    yield terminal
    assert termios.tcgetattr(terminal.slave) == settings
    assert TOKEN[:8] not in terminal.seen
    terminal.close()


def test_the_child_has_a_terminal_and_its_output_is_masked(terminal):
    terminal.run("[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo a $API_TOKEN && echo b $API_TOKEN > /dev/tty")
    assert terminal.expect(PROMPT) == f"a {MASK}\r\nb {MASK}\r\n"


@pytest.mark.parametrize("secret", ["", "A_TOKEN=12345Kq2Lm9Xw4Tb7Yc1Vd B_PASSWORD=1000-heron"])
def test_long_output_gains_no_carriage_return(terminal, secret):
    terminal.run("seq 300000 > all; cat all; seq 100000", f"{secret} $RUN sh child.sh")
    lines = terminal.expect(PROMPT).split("\r\n")
    assert (len(lines), [line for line in lines if "\r" in line]) == (400001, [])


def test_a_childs_own_carriage_returns_pass_at_once(terminal):
    terminal.run(r"""yes "$(printf 'ab\r')" | head -50000; printf '50%%\r'; read word""")
    assert terminal.expect("50%\r").split("ab\r\r\n") == [""] * 50001
    terminal.type("\n")
    terminal.expect(PROMPT)


def test_it_reads_a_line_and_sees_the_end_of_input(terminal):
    terminal.run('printf "name? "; read name; echo "hello $name"; cat; exit 4')
    terminal.expect("name? ")
    terminal.type("Ada\r")
    assert terminal.expect("hello Ada") == "Ada\r\n"
    terminal.type("\x04")
    assert terminal.status() == 4


def test_a_full_screen_program_gets_raw_keys(terminal):
    terminal.run("was=$(stty -g); stty raw -echo; printf go; head -c 3 | od -An -tx1; stty $was")
    terminal.expect("go")
    terminal.type("\x03\x1a\r")
    terminal.expect("03 1a 0d")
    assert terminal.status() == 0


def test_it_is_resized(terminal):
    terminal.run("trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.05; done")
    terminal.expect("24 80")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.expect(PROMPT)


def test_ctrl_c_arrives_once(terminal):
    terminal.run("n=0; trap 'n=$((n+1))' INT; echo up; while [ $n = 0 ]; do sleep 0.05; done; sleep 0.4; exit $n")
    terminal.expect("up")
    terminal.type("\x03")
    assert terminal.status() == 1


def test_ctrl_c_also_stops_the_script_around_it(terminal):
    terminal.run("echo up; exec sleep 100", "bash -c '$RUN sh child.sh; echo carried on'")
    terminal.expect("up")
    terminal.type("\x03")
    assert terminal.status() == 130


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(terminal):
    terminal.run('echo up; read word; echo "got $word $API_TOKEN"')
    terminal.expect("up")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    assert terminal.status() == 148
    terminal.type("fg\n")
    terminal.expect("child.sh")
    terminal.type("again\n")
    terminal.expect(f"got again {MASK}")
    assert terminal.status() == 0


def test_a_background_job_leaves_the_terminal_alone_until_it_reads(terminal):
    terminal.run('read word; echo "got $word"', "set -b; $RUN sh child.sh &")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.expect("fg\r\n$RUN sh child.sh")
    terminal.type("late\n")
    terminal.expect("got late")
    terminal.expect(PROMPT)


def test_in_a_pipeline_stdout_is_a_pipe_and_the_terminal_is_still_masked(terminal):
    # tee shares the terminal, so it gets nothing to print until the masked line has been seen.
    script = 'echo tty $API_TOKEN > /dev/tty; read word < /dev/tty; [ -t 1 ] || echo piped; echo "got $word"'
    terminal.run(script, "$RUN sh child.sh | tee copy")
    terminal.expect(f"tty {MASK}\r\n")
    terminal.type("typed\n")
    terminal.expect("got typed\r\n")
    terminal.expect(PROMPT)
    assert Path("copy").read_text() == "piped\ngot typed\n"


def test_the_next_program_in_a_pipeline_keeps_the_keyboard(terminal):
    terminal.run(
        "while [ ! -e read ]; do sleep 0.05; done",
        "$RUN sh child.sh | { echo up; head -1 /dev/tty > got; touch read; }",
    )
    terminal.expect("up")
    terminal.type("mine\n")
    terminal.expect(PROMPT)
    assert Path("got").read_text() == "mine\n"


def test_a_daemon_outlives_the_run(terminal):
    terminal.run("(while [ ! -e go ]; do sleep 0.05; done; echo late $API_TOKEN) &")
    terminal.expect(PROMPT)
    Path("go").touch()
    terminal.expect(f"late {MASK}")


def test_an_sdk_child_that_inherits_the_terminal_gets_one(terminal):
    Path("parent.py").write_text("import envsieve; envsieve.Policy.default().run(['sh', 'child.sh'])")
    terminal.run(f"[ -t 1 ] && echo {TOKEN}; touch done", f"{sys.executable} parent.py")
    assert terminal.expect(PROMPT).startswith(f"{MASK}\r\n")
    wait_until(Path("done").exists)


def test_explain_is_coloured_on_a_terminal(terminal):
    terminal.run("", f"TERM=xterm {BINARY} explain PATH")
    assert "\x1b[32mkept" in terminal.expect(PROMPT)


def test_a_slow_scan_shows_its_progress(terminal):
    terminal.run("", f"(echo a; sleep 1; echo b) | {BINARY} scan -")
    assert "scanning: " in terminal.expect("0 findings")
    terminal.expect(PROMPT)
