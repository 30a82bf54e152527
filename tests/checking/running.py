"""Runs one lane in the test's own process, which saves the start-up of a race."""

import time

from falsum.checking.assignments import Job, Link, answers
from falsum.checking.settings import Settings
from falsum.checking.smv.checker import check_source
from falsum.checking.smv.reader import Source


class OneLane:
    def __init__(self, settings):
        self.settings, self.reasons = settings, {}
        self.started = time.monotonic()
        self.deadline = self.started + settings.seconds
        self.link = Link(settings.depth)

    def close(self, key):
        self.link.closed.add(key)

    def run(self, system, goals, accept):
        self.link.closed.clear()
        lane = "bdd" if self.settings.engine == "bdd" else "sat"
        jobs = [Job(lane, system, goals, self.settings)]
        if lane == "sat":  # the checks on the model always go to BDDs too
            checks = [goal for goal in goals if goal.key < 0]
            jobs.insert(0, Job("bdd", system, checks, self.settings))
            jobs[1].goals = [goal for goal in goals if goal.key >= 0]
        for answer in (answer for job in jobs for answer in answers(job, self.link)):
            if answer.holds is not None:
                doubt = accept(answer)
                assert doubt is None, f"property {answer.key} by {answer.engine}: {doubt}"


def check_text(text, engine="bdd", library=None, depth=None, states=False):
    text = text if "MODULE main" in text else "MODULE main\n" + text
    return check_source(Source(text), OneLane(Settings.of(engine, 60, depth, None, library)), states)


def answers_of(result):
    """True, False, None for unknown, or the value of a COMPUTE."""
    truth = {"holds": True, "violated": False, "unknown": None}
    return [truth[one.verdict] if one.value is None else one.value for one in result]
