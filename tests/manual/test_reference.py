"""docs/python.md, which is made from the docstrings."""

import runpy

from manual.pages import ROOT


def test_the_page_is_current():
    made = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert (ROOT / "docs/python.md").read_text("utf-8") == made, "Run: python docs/make_reference.py"
