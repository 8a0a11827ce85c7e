import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.daemon import COMMAND, Daemon, environment, eventually, listed, volition, write_agent
from tests.ports import free_port


@pytest.mark.wheel
def test_init_writes_an_agent_for_which_its_own_advice_works(tmp_path):
    folder = tmp_path / "my home"
    advice = volition("init", folder).stdout.splitlines()
    run, goal, beliefs = (shlex.split(line)[1:] for line in advice if line.startswith("  volition"))
    config = folder / "agent.toml"
    config.write_text(config.read_text().replace(":1883", f":{free_port()}"))
    assert volition("check", folder).stdout == f"{folder}: no mistakes found\n"
    with Daemon(*run[1:]) as daemon:
        assert volition(*goal).returncode == 0
        daemon.wait_for_output("kitchen is at 28 C (82.4 F), so its fan is on.")
        assert 'temp("kitchen",28)' in volition(*beliefs).stdout.replace(" ", "")
        assert daemon.stop() == 0
    again = volition("init", folder)
    assert again.returncode == 1
    assert "already exists" in again.stderr


def test_version():
    assert volition("--version").stdout.startswith("volition 0.")


def test_a_lone_file_prints_to_stdout_keeps_no_state_and_loads_nothing_heavy(tmp_path):
    (tmp_path / "hi.asl").write_text('!go. +!go <- .print("hi ", 1 + 1); .stopMAS; .print("no").')
    command = [sys.executable, "-X", "importtime", "-m", "volition", "run", "hi.asl"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "hi 2\n")
    assert [path.name for path in tmp_path.iterdir()] == ["hi.asl"]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lark.lexer" in imported
    assert not imported & {"pydantic", "paho", "amqtt", "openai", "sqlite_utils"}


def test_several_agents_print_under_their_names_and_stop_together(tmp_path):
    (tmp_path / "ann.asl").write_text('!go. +!go <- .print("one").')
    (tmp_path / "bob.asl").write_text('!go. +!go <- .wait(50); .print("two"); .stopMAS.')
    done = volition("run", "ann.asl", "bob.asl", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "[ann] one\n[bob] two\n")


def test_agents_that_name_one_embedded_broker_share_it(tmp_path):
    url = f"embedded://127.0.0.1:{free_port()}"
    plans = '!go. +!go <- .wait(bdi::connected); .print("up").'
    with Daemon(*(write_agent(tmp_path / name, plans, broker=url) for name in "ab")) as daemon:
        daemon.wait_for_output("[a] up")
        daemon.wait_for_output("[b] up")
        refused = volition("run", write_agent(tmp_path / "c", plans, broker=url))
        assert refused.returncode == 1
        assert "cannot listen" in refused.stderr


def test_an_endless_program_ends_when_nobody_reads_its_output(tmp_path):
    (tmp_path / "yes.asl").write_text('!go. +!go <- .print("y"); !go.')
    with subprocess.Popen([COMMAND, "run", tmp_path / "yes.asl"], stdout=subprocess.PIPE) as yes:
        try:
            assert yes.stdout.readline() == b"y\n"
            yes.stdout.close()
            assert yes.wait(30) == 0
        finally:
            yes.kill()


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"plans": "ready.\n+!go <- .print(."}, "main.asl:2:"),
        ({"plans": "!go.\n+!go <- no_such_action."}, "main.asl:2:9"),
        ({"plans": "ready.", "config": "\nmision = 'x'"}, "agent.toml:2:1"),
        ({"plans": "ready.", "tools": "\nimport absent"}, "tools.py:2:1"),
        (
            {
                "plans": "ready.",
                "broker": "mqtt://127.0.0.1:1",
                "config": "[[actions]]\nname = 'beep'\ntopic = 'a'",
                "tools": "from volition import tool\n@tool\ndef beep(): ...",
            },
            "tools.py:2:1",
        ),
    ],
)
def test_a_mistake_stops_check_and_run_with_its_place(tmp_path, files, place):
    folder = write_agent(tmp_path, **files)
    checked, ran = volition("check", folder), volition("run", folder)
    assert (checked.returncode, ran.returncode) == (1, 1)
    assert place in checked.stdout and place in ran.stderr
    assert not (folder / ".volition").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run absent", "no such file"),
        ("run .", "no agent.toml"),
        ("run lone.asl lone.asl", "named lone"),
        ("beliefs lone.asl", "keeps no state"),
        ("goal agent go", "not running"),
        ("backup agent copy.db", "never run"),
        ("init lone.asl/below", "Not a directory"),
    ],
)
def test_a_command_that_cannot_work_says_why(tmp_path, command, cause):
    write_agent(tmp_path / "agent", "ready.")
    (tmp_path / "lone.asl").touch()
    done = volition(*command.split(), cwd=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr


def test_goals_are_handed_over_waited_for_and_dropped(tmp_path):
    plans = '+!fine. +!doomed <- .fail. +!linger <- .wait("1h").'
    folder = write_agent(tmp_path / "agent", plans)
    with Daemon(folder) as daemon:
        assert volition("goal", folder, "!fine", "--wait").returncode == 0
        assert volition("goal", folder, "doomed", "--wait").returncode == 1
        assert "never closed" in volition("goal", folder, "fine(").stderr
        assert volition("goal", folder, "linger").returncode == 0
        daemon.kill()
        assert "not running" in volition("goal", folder, "fine").stderr

        daemon.start()
        (intention,) = listed("intentions", folder)
        assert "linger" in volition("intentions", folder).stdout
        assert volition("backup", folder, tmp_path / "copy.db").returncode == 0
        assert volition("drop", folder, intention["id"]).returncode == 0
        assert volition("drop", folder, intention["id"]).returncode == 1
        assert listed("intentions", folder) == []

    restored = write_agent(tmp_path / "restored", plans)
    (restored / ".volition").mkdir()
    (tmp_path / "copy.db").rename(restored / ".volition" / "state.db")
    assert [entry["id"] for entry in listed("intentions", restored)] == [intention["id"]]


def test_a_person_approves_and_rejects_across_a_kill(tmp_path):
    tools = "from volition import tool\n@tool\ndef unlock(door: str) -> None: ..."
    plans = """
        bdi::approval(unlock(_)).
        !open("front"). !open("back").
        +!open(Door) <- unlock(Door); .print(Door, " open").
        -!open(Door)[error(E)] <- .print(Door, " ", E).
    """
    folder = write_agent(tmp_path, plans, tools=tools)
    with Daemon(folder) as daemon:
        eventually(lambda: len(listed("pending", folder)) == 2)
        daemon.kill()
        daemon.start()
        for entry in listed("pending", folder):
            answer = "approve" if "front" in entry["text"] else "reject"
            assert volition(answer, folder, entry["id"]).returncode == 0
        daemon.wait_for_output("front open")
        daemon.wait_for_output("back not_approved")
        assert volition("approve", folder, 999).returncode == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to count a process's wake-ups")
def test_an_idle_agent_neither_wakes_nor_writes(tmp_path):
    def activity():
        threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/status")
        lines = (line for status in threads for line in status.read_text().splitlines())
        return [line for line in lines if "ctxt_switches" in line]

    def still_for_a_second():
        before = activity()
        with pytest.raises(subprocess.TimeoutExpired):
            daemon.process.wait(1.1)
        return activity() == before

    with Daemon(write_agent(tmp_path, '!nap. +!nap <- .wait("1h").')) as daemon:
        daemon.wait_until(still_for_a_second)


def test_the_shell_completes_commands():
    asking = {"_VOLITION_COMPLETE": "complete_bash", "COMP_WORDS": "volition w", "COMP_CWORD": "1"}
    done = subprocess.run([COMMAND], env=environment() | asking, capture_output=True, text=True)
    assert done.stdout.split() == ["why"]
