import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from processes import children
from systems.support import alive, eventually

from falsum.processes import Child, Ended, run_program, wait

PATIENCE = 60
TESTS = str(Path(__file__).parents[1])


def test_messages_of_any_size_keep_their_order_and_sending_never_waits():
    texts = ["a", "b" * 5_000_000, "c" * 5_000_000, "d"]
    with Child(children.echo, ">") as child:
        assert child.receive(0) is None
        for text in texts:
            child.send(text)
        assert [child.receive(PATIENCE) for _ in texts] == [">" + text for text in texts]
        assert child.stop(grace=PATIENCE) == Ended(0)


def test_a_death_comes_after_the_last_message_and_wakes_a_wait():
    with Child(children.echo) as silent, Child(children.die, 3) as dying:
        assert wait([silent, dying], PATIENCE) == [dying]
        assert [dying.receive(PATIENCE) for _ in range(3)] == ["last words", Ended(3), Ended(3)]
        dying.send("too late")
        assert wait([silent], 0.01) == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_death_is_noticed_although_a_fork_holds_the_pipe():
    with Child(children.die_beside_a_fork) as child:
        assert child.receive(PATIENCE) == Ended(4)


def test_stopping_ends_all_descendants_and_removes_their_scratch_folders():
    with Child(children.start_a_family) as child:
        scratch = Path(child.receive(PATIENCE))
        family = [member.pid for member in child.tree.members()]
        assert len(family) >= 3
        assert child.tree.megabytes() > 10
    eventually(lambda: not any(map(alive, family)))
    assert not scratch.parent.exists()


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
def test_stopping_ends_an_orphan_of_a_childs_program(tmp_path):
    (note := tmp_path / "pid").touch()
    with Child(children.run_a_program_that_leaves_an_orphan, note):
        eventually(note.read_text)
    eventually(lambda: not alive(int(note.read_text())))


UNGUARDED = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from processes import children
from falsum.processes import Child

lingering = Child(children.write_when_alone, pathlib.Path("heard"), outlives_parent=True)
lingering.send("all of it")
print(lingering.receive(60), Child(children.start_a_family).receive(60) is not None, flush=True)
sys.stdin.read()
"""


def test_only_a_child_that_may_outlives_a_killed_script_which_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "script.py", TESTS], cwd=tmp_path, text=True, **pipes) as script:
        try:
            assert script.stdout.readline() == "started True\n"
            family = [child.pid for child in psutil.Process(script.pid).children(recursive=True)]
        finally:
            script.kill()
        eventually(lambda: not any(map(alive, family)))
        assert script.stdout.read() == ""
    assert (tmp_path / "heard").read_text() == "all of it"


def test_a_program_gives_its_status_and_output(tmp_path):
    code = "import os, sys; print(os.environ['WORD'], os.listdir(), flush=True); sys.exit('bad')"
    finished = run_program([sys.executable, "-c", code], folder=tmp_path, env={"WORD": "hello"})
    assert (finished.status, finished.output, finished.timed_out) == (1, "hello []\nbad\n", False)
    assert str(finished) == "ended with exit status 1"
    assert run_program(children.SLEEP, seconds=0.05).timed_out
    with pytest.raises(OSError):
        run_program([str(tmp_path / "missing")])
