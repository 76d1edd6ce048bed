import os
import signal
import subprocess
import sys
import threading
import tracemalloc

import psutil
import pytest
from sandbox.site import Sleeper, eventually

from trivet.workspace.sandbox.processes import end, is_alive

ESCAPES = "{0} & setsid {0} & (trap '' TERM HUP; {0} &) ; (setsid {0} >/dev/null 2>&1 &) ; env -i {0} &"


@pytest.fixture
def shell(site, confined):
    with site.sandbox(sandbox=confined).open("generator") as shell:
        yield shell


def test_a_command_runs_in_the_workspace_and_reports_both_streams(site, shell):
    done = shell.run('pwd; echo "$GIVEN" >&2; exit 3', timeout=60, env={"GIVEN": "it's $here"})
    assert (done.exit_code, done.timed_out, done.output) == (3, False, f"{site.root}\nit's $here\n")


def test_death_by_a_signal_is_reported_as_a_shell_would(shell):
    assert shell.run("kill -9 $$", timeout=60).exit_code == 137


def test_background_processes_last_as_long_as_the_session(site, confined):
    sleeper = Sleeper()
    with site.sandbox(sandbox=confined).open("generator") as shell:
        done = shell.run(f"{ESCAPES.format(sleeper)} echo ok", timeout=60)
        assert (done.output, done.timed_out) == ("ok\n", False)
        eventually(lambda: sleeper.count() == 5)
    assert sleeper.count() == 0


def test_a_process_with_no_environment_ends_with_the_session_too(site, confined):
    sleeper = Sleeper()
    site.run(f"env -i {sleeper} & sleep .1", sandbox=confined)
    assert sleeper.count() == 0


def test_a_time_out_ends_that_command_and_no_other(shell):
    earlier, late = Sleeper(), Sleeper()
    shell.run(f"{earlier} &", timeout=60)
    done = shell.run(f"echo begun; {ESCAPES.format(late)} trap '' TERM; {late}; echo never", timeout=1)
    assert (done.timed_out, done.exit_code, done.output) == (True, 124, "begun\n")
    assert (earlier.count(), late.count()) == (1, 0)


def test_ctrl_c_ends_the_command_and_leaves_the_session_usable(shell):
    sleeper = Sleeper()

    def interrupt():
        eventually(sleeper.count)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        shell.run(str(sleeper), timeout=60)
    signal.signal(signal.SIGINT, previous)
    assert sleeper.count() == 0
    assert shell.run("echo ok", timeout=60).output == "ok\n"


def test_nothing_outlives_a_killed_harness(site, confined):
    sleeper = Sleeper()
    harness = f"""
from pathlib import Path
from trivet.records.safety import Safety
from trivet.workspace.sandbox import Sandbox
with Sandbox(Path({str(site.root)!r}), Safety(sandbox={confined}), Path({str(site.state)!r})).open("gate") as shell:
    shell.run({ESCAPES.format(sleeper) + " wait"!r}, timeout=300)
"""
    with subprocess.Popen([sys.executable, "-c", harness]) as process:
        try:
            eventually(lambda: sleeper.count() == 5)
        finally:
            process.kill()
    eventually(lambda: sleeper.count() == 0)


def test_no_part_of_a_resting_program_outlives_a_killed_harness(site):
    harness = f"""
import time
from pathlib import Path
from trivet.records.safety import Safety
from trivet.workspace.sandbox import Sandbox
from trivet.workspace.sandbox.resident import Resident
with Sandbox(Path({str(site.root)!r}), Safety(), Path({str(site.state)!r})).open("generator") as shell:
    resident = Resident(shell, ["/bin/sh", "-c", "echo; read line"], {{}})
    resident.stdout.recv(1)
    resident.settle_in()
    resident.rest()
    print(flush=True)
    time.sleep(300)
"""
    with subprocess.Popen([sys.executable, "-c", harness], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            family = psutil.Process(process.pid).children(recursive=True)
            eventually(lambda: [member.status() for member in family].count(psutil.STATUS_STOPPED) == 2)
        finally:
            process.kill()
    try:
        eventually(lambda: not any(map(is_alive, family)))
    finally:
        end(lambda: set(filter(is_alive, family)))


@pytest.mark.parametrize("command", ["cat", "read line", "cat /dev/tty", "git -p log", "git commit --allow-empty"])
def test_nothing_waits_for_a_person(site, confined, command):
    site.commit({"a": "a"})
    assert not site.run(command, sandbox=confined).timed_out


def test_a_flood_keeps_its_ends_in_bounded_memory(site):
    tracemalloc.start()
    output = site.run("echo first; head -c 600000000 /dev/zero; echo; echo last").output
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (output[:6], output[-5:]) == ("first\n", "last\n")
    assert "bytes left out]" in output
    assert peak < 200_000_000


def test_long_output_is_whole(shell):
    assert shell.run("seq 500000", timeout=60).output.split() == [str(number + 1) for number in range(500000)]


def test_binary_output_becomes_text(shell):
    assert shell.run(r"printf 'a\xff\xc3\xa9'", timeout=60).output == "a\ufffdé"


def test_a_chatty_background_process_is_neither_blocked_nor_broken(site, shell):
    shell.run("(until [ -e go ]; do sleep .01; done; seq 200000 && touch finished) &", timeout=60)
    assert shell.run("touch go; echo mine", timeout=60).output == "mine\n"
    eventually((site.root / "finished").exists)


def test_a_command_may_be_longer_than_any_argument(shell):
    assert shell.run(f"wc -c <<'END'\n{'é' * 200_000}\nEND", timeout=60).output.strip() == "400001"


def test_a_nul_byte_is_refused_and_nothing_runs(site, shell):
    done = shell.run("touch made\0", timeout=60)
    assert (done.exit_code, "NUL" in done.output, (site.root / "made").exists()) == (126, True, False)


def test_commands_see_only_their_own_sessions_processes(site):
    sandbox, sleeper = site.sandbox(), Sleeper()
    with sandbox.open("gate") as other, sandbox.open("generator") as shell:
        other.run(f"{sleeper} &", timeout=60)
        assert shell.run(f"kill -0 {os.getpid()}", timeout=60).exit_code != 0
        assert str(sleeper) not in shell.run(r"cat /proc/[0-9]*/cmdline | tr '\0' ' '", timeout=60).output


def test_a_command_cannot_end_its_session(site):
    with site.sandbox().open("generator") as shell:
        shell.run('[ "$(cat /proc/1/comm)" = cat ] && kill -TERM 1 && kill -KILL 1', timeout=60)
        assert shell.run("cat /proc/1/comm", timeout=60).output == "cat\n"


def test_paused_processes_do_nothing_until_resumed(site, shell):
    shell.run("(until [ -e go ]; do sleep .01; done; touch late) >/dev/null 2>&1 &", timeout=60)
    shell.pause()
    (site.root / "go").touch()
    shell.run("sleep .2", timeout=60)
    assert (shell.stirred(), (site.root / "late").exists()) == (False, False)
    shell.resume()
    eventually((site.root / "late").exists)


def test_a_process_that_wakes_during_a_pause_is_noticed(shell):
    pid = shell.run(f"{Sleeper()} & echo $!", timeout=60).output.strip()
    shell.pause()
    shell.run(f"kill -CONT {pid}; sleep .05; kill -STOP {pid}; sleep .05", timeout=60)
    assert shell.stirred()


def test_closing_a_paused_session_lets_nothing_run(site, confined):
    sleeper = Sleeper()
    with site.sandbox(sandbox=confined).open("generator") as shell:
        shell.run(f"({sleeper}; touch late) &", timeout=60)
        eventually(sleeper.count)
        shell.pause()
    assert (sleeper.count(), (site.root / "late").exists()) == (0, False)
