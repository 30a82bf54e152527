"""Writes docs/python.md from the docstrings: `python docs/make_reference.py`.

A class shows its fields, with the comments beside them, and its public members that have a docstring.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from textwrap import fill
from typing import Any

import falsum

PAGE = Path(__file__).with_name("python.md")
WIDTH = 110
INTRODUCTION = """\
# Python reference

This page describes every name that `import falsum` gives, and the classes of the results. You get those
from a call, and need not import them. Bad input raises [`FalsumError`](#class-falsumerror). For a first
program, see [Your own model](your-model.md).

`python docs/make_reference.py` makes this page from the docstrings, so change those and not the page."""

# An exported name, or MODULE:CLASS for a result.
SECTIONS = {
    "Models": "load_model load_requirement Model Input Parameter",
    "Searching": "falsify search.result:Result search.result:Simulation search.coverage:Coverage Budget "
    "Parameterization shrink questions.shrinking.shrink:Shrunk",
    "After the first counterexample": "failure_region estimate mine learn questions.question:Answer "
    "questions.region:Region questions.region:Mode questions.influence:Influence "
    "questions.estimation:Estimate questions.mining:Limit questions.learning:Learned",
    "Formulas and traces": "parse Trace read_trace robustness evaluate logic.evaluation:Evaluation explain "
    "logic.explanation:Explanation logic.causes:Cause Verdict",
    "Model checking": "check checking.result:CheckResult checking.result:PropertyResult "
    "checking.result:Caveat BooleanSystem draw_states draw_bdd",
    "Recorded runs": "run resume workflows.session:Completed track load_result RunFolder write_report replay "
    "workflows.replay:Replay study workflows.study:Study compare report.comparison.statistics:Row Listener "
    "Mirror compose init list_options",
    "Your own strategy": "Strategy Problem Proposal Observation",
    "Errors": "FalsumError SimulationError ModelAssertionError",
}
# Where only some documented members are meant for users
MEMBERS = {
    "Model": "simulate start restrict constrain read_as",
    "Parameter": "",
    "Observation": "",
    "Budget": "",
    "Answer": "simulations verdict counterexamples sentence",
    "RunFolder": "open name kind tags status config result records",
}
NOT_CALLED = {"Verdict", "Problem", "Observation", "Listener", "FalsumError"}  # their signatures say nothing


def reference() -> str:
    sections = {title: names.split() for title, names in SECTIONS.items()}
    placed = {name for names in sections.values() for name in names}
    if others := [name for name in falsum.__all__ if name not in placed]:
        sections["Other names"] = others
    contents = ["| Topic | Names |", "| --- | --- |"]
    contents += [f"| {title} | {', '.join(map(_link, names))} |" for title, names in sections.items()]
    blocks = [INTRODUCTION, "\n".join(contents)]
    for title, names in sections.items():
        blocks += [f"## {title}", *(block for name in names for block in _entry(name))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _link(name: str) -> str:
    name = name.rpartition(":")[2]
    return f"[`{name}`](#{_heading(name).lower().replace(' ', '-')})"


def _heading(name: str) -> str:
    """Anchors ignore case, and `study` must not lead to `Study`."""
    return f"class {name}" if name[0].isupper() else name


def _entry(name: str) -> Iterator[str]:
    exported = ":" not in name
    thing = getattr(falsum, name) if exported else resolve_name(f"falsum.{name}")
    source = inspect.getsource(thing)
    node: Any = ast.parse(source).body[0]
    yield f"### {_heading(node.name)}"
    if exported:
        call = "" if name in NOT_CALLED else _signature(thing, node)
        yield f"```text\n{fill(f'falsum.{name}{call}', WIDTH, subsequent_indent='    ')}\n```"
    yield _markdown(ast.get_docstring(node) or "")
    if isinstance(node, ast.ClassDef):
        fields = list(_fields(node, source.splitlines()))
        described = [f"- `{field}` (`{kind}`): {comment}." for field, kind, comment in fields if comment]
        yield "\n".join([*described, *_members(thing, node)])
        bare = ", ".join(f"`{field}` (`{kind}`)" for field, kind, comment in fields if not comment)
        if bare and (not exported or name in NOT_CALLED):  # otherwise its signature has them
            yield f"It {'also has' if described else 'has'} {bare}."


def _signature(function: Any, node: ast.AST) -> str:
    """Without the arguments' types, which the text gives in words."""
    arguments = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name != "self"
    ]
    returns = ast.unparse(node.returns).strip("'") if getattr(node, "returns", None) else "None"
    text = str(inspect.Signature(arguments)).replace("<factory>", "...")
    return text if returns == "None" else f"{text} -> {returns}"


def _fields(node: ast.ClassDef, lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """The name and the type of each, and the comment beside it."""
    for field in node.body:
        if isinstance(field, ast.AnnAssign) and node.name != "Model":  # whose fields are for adapters
            name, kind = ast.unparse(field.target), ast.unparse(field.annotation).replace("'", "")
            if not (name.startswith("_") or kind.startswith(("ClassVar", "Callable"))):
                yield name, kind, _escaped(lines[field.end_lineno - 1].partition("  # ")[2])


def _members(owner: type, node: ast.ClassDef) -> Iterator[str]:
    for member in node.body:
        if not isinstance(member, ast.FunctionDef) or member.name.startswith("_"):
            continue
        text = ast.get_docstring(member)
        if text and member.name in MEMBERS.get(node.name, member.name).split():
            thing = getattr(owner, member.name)
            call = _signature(thing, member) if callable(thing) else ""
            yield f"- `{member.name}{call}`: {_escaped(' '.join(text.split()))}"


def _markdown(docstring: str) -> str:
    paragraphs = []
    for paragraph in docstring.split("\n\n"):
        if paragraph.startswith(">>>"):
            paragraphs.append(f"```text\n{paragraph}\n```")
        elif re.match(r"\w+(, \w+)*: ", paragraph):  # a list of arguments, with indented continuations
            items = (item.split(": ", 1) for item in re.sub(r"\n +", " ", paragraph).splitlines())
            lines = [f"- `{names.replace(', ', '`, `')}`: {_escaped(text)}" for names, text in items]
            paragraphs.append("\n".join(lines))
        else:
            paragraphs.append(_escaped(paragraph))
    return "\n\n".join(paragraphs)


def _escaped(text: str) -> str:
    """Outside of code, these characters would be markup."""
    return re.sub(r"(`[^`]*`)|([*<#])", lambda match: match[1] or f"\\{match[2]}", text)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
