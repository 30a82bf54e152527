"""Runs the engines in the test's own process, which saves the start-up of workers."""

from dataclasses import replace

from falsum.checking.api import check_model
from falsum.checking.engines.progress import Progress
from falsum.checking.frontends.smv.frontend import SmvModel
from falsum.checking.frontends.smv.reader import Source
from falsum.checking.lanes import lanes_for
from falsum.checking.scheduler import Scheduler
from falsum.checking.settings import Settings
from falsum.checking.worker import Assignment, answers, load_engine


class InProcess(Scheduler):
    def close(self, key):
        self.progress.closed.add(key)

    def run(self, system, goals, accept):
        self.progress = Progress(self.settings.depth, certify=self.settings.certify)
        goals = list(goals)
        for lane in lanes_for(system, goals, self.settings):
            role, share = lane.role, [goal for goal in goals if goal.key in lane.keys]
            for answer in answers(
                load_engine(role, self.settings), Assignment(role, system, share), self.progress
            ):
                if answer.holds is not None:
                    doubt = accept(answer)
                    assert doubt is None, f"property {answer.key} by {answer.engine}: {doubt}"


def check_text(text, engine="bdd", library=None, depth=None, states=False, vacuity="off", evidence=None):
    text = text if "MODULE main" in text else "MODULE main\n" + text
    return check_here(SmvModel(Source(text)), engine, library, depth, states, vacuity, evidence)


def check_here(model, engine="bdd", library=None, depth=None, states=False, vacuity="off", evidence=None):
    settings = replace(Settings.of(engine, 60, depth, None, library), certify=evidence is not None)
    return check_model(model, InProcess(settings), states, vacuity, evidence)


def answers_of(result):
    """True, False, None for unknown, or the value of a COMPUTE."""
    truth = {"holds": True, "violated": False, "unknown": None}
    return [truth[one.verdict] if one.value is None else one.value for one in result]
