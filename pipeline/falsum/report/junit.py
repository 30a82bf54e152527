"""Replayed counterexamples as JUnit XML, which CI systems display."""

from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from falsum.logic.verdict import Verdict
from falsum.report.wording import printable
from falsum.runs.credentials import conceal


def junit(replays: Sequence[Any]) -> bytes:
    """A test case each: a failure if it still violates, an error if it could not be judged.

    Each replay has a `path`, `formula`, `verdict`, `sentence` and `seconds`.
    """
    kinds = {Verdict.VIOLATED: "failure", Verdict.UNKNOWN: "error"}

    def add(
        parent: ElementTree.Element, tag: str, text: str = "", /, **attributes: Any
    ) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag, {k: _legal(v) for k, v in attributes.items()})
        element.text = _legal(text)
        return element

    root = ElementTree.Element("testsuites")
    totals = {f"{kind}s": sum(one.verdict is verdict for one in replays) for verdict, kind in kinds.items()}
    seconds = sum(one.seconds for one in replays)
    suite = add(root, "testsuite", name="falsum replay", tests=len(replays), time=f"{seconds:.3f}", **totals)
    for one in replays:
        case = add(suite, "testcase", classname="falsum.replay", name=one.path, time=f"{one.seconds:.3f}")
        details = f"{one.formula}\n{one.sentence}"
        if one.verdict in kinds:
            add(case, kinds[one.verdict], details, message=one.sentence.splitlines()[0], type=one.verdict)
        else:
            add(case, "system-out", details)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _legal(value: Any) -> str:
    return printable(conceal(str(value)))
