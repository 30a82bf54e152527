import subprocess
import sys

from numba import njit
from numba.core.caching import CacheImpl

from falsum.cli.terminal import COMPILING, Terminal
from falsum.compiling import compiled


def double(x):
    return 2 * x


def test_code_is_compiled_even_with_nowhere_to_cache_it(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    fast = compiled(double)
    assert fast(21) == 42
    assert fast.signatures


def test_the_command_line_explains_a_compilation_once(capsys):
    fast = njit(double)
    for expected in (COMPILING + "\n", ""):
        with Terminal() as terminal:
            terminal.begin("a search")
            fast(1), fast(1.0)
        assert capsys.readouterr().err == expected


def test_a_search_checks_its_formula_before_numba_is_imported():
    script = """
import sys, falsum
try:
    falsum.falsify(falsum.load_model("transmission"), "always[0,20](sped < 1)")
except falsum.FalsumError:
    print(sorted({"numba", "scipy", "mlflow"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
