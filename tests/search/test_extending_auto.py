"""Users' own proposers, and the digests that earlier and later releases store."""

from dataclasses import replace

import numpy as np
import pytest
from search.plants import PROBLEMS
from search.test_auto import observations

import falsum
from falsum.search.loop import Search
from falsum.search.strategies.auto import Offer, Proposer
from falsum.search.strategies.auto.digest import FIRST_FIELDS
from falsum.search.strategies.auto.proposer import BUILT_IN
from falsum.search.strategy_catalog import builtin_strategies, summary

SAFE = PROBLEMS["resonance"][0], "always(x < 100)"
OWN = """
from falsum.search.strategies.auto import Offer, Proposer

class Halve(Proposer):
    prior = 100
    def offer(self, target):
        member = self.archive.runs[-1].member.take([0])
        member.levels[:] /= 2
        return Offer(self.space.conform(member))
"""


def test_a_proposer_from_a_file_joins_the_built_in_ones(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    proposers = ["all", f"{tmp_path / 'own.py'}:Halve"]
    origins = {one.proposal.origin for one in observations(*SAFE, {"proposers": proposers}, budget=16)}
    assert {"probe", "dynamics", "Halve"} <= origins


def test_an_offer_learns_of_its_own_run_even_if_that_was_repaired():
    learned = []

    class Anywhere(Proposer):
        def offer(self, target):
            drawn = self.space.decode_all(self.rng.uniform(0.6, 1, (1, self.space.dimension())))
            return Offer(drawn, lambda run: learned.append(run.robustness))

    seen = observations(PROBLEMS["constrained"][0], "always(y < 1)", {"proposers": [Anywhere]}, budget=8)
    assert learned == [one.robustness for one in seen if one.proposal.origin == "Anywhere"] != []
    assert not any(one.proposal.point for one in seen)


class Mute(Proposer):
    def offer(self, target):
        return [0.5]


class Hopeless(Mute):
    prior = 0


@pytest.mark.parametrize(
    ("proposer", "message"),
    [
        ("dynamic", "Did you mean 'dynamics'"),
        (Proposer, "with a method 'offer'"),
        (3, "subclass of Proposer"),
        (Mute, "Mute.offer must return an Offer or None, not list"),
        (Hopeless, "Hopeless.prior must be positive"),
    ],
)
def test_a_bad_proposer_is_named(proposer, message):
    with pytest.raises(falsum.FalsumError, match=message):
        falsum.falsify(*SAFE, {"proposers": [proposer]}, budget=5)


def test_every_proposer_is_a_strategy_with_a_summary():
    assert {"bisection", "dynamics"} <= set(BUILT_IN) < set(builtin_strategies())
    assert all(summary(name).endswith(".") for name in builtin_strategies())


def version_1(digest):
    return np.concatenate([digest[name].ravel() for name in FIRST_FIELDS])


def version_99(digest):
    later = digest.copy()
    later["version"] = 99
    return later


@pytest.fixture(scope="module")
def whole():
    return observations(*SAFE, budget=9)


def test_a_digest_of_version_1_is_used_in_full(whole):
    history = [replace(one, digest=version_1(one.digest)) for one in whole[:6]]
    search = Search(*SAFE, budget=9)
    search.run(history=history)
    stored = search.strategy.archive.runs[:6]
    assert [run.channels.tolist() for run in stored] == [one.digest["channels"].tolist() for one in whole[:6]]


@pytest.mark.parametrize(
    "stored",
    [version_99, lambda digest: version_1(digest)[:-1], lambda digest: digest[["version"]], lambda _: None],
    ids=["later version", "other size", "other fields", "none"],
)
def test_a_run_whose_digest_is_of_no_use_is_known_by_its_scores(whole, stored):
    search = Search(*SAFE, budget=9)
    result = search.run(history=[replace(one, digest=stored(one.digest)) for one in whole[:6]])
    archive = search.strategy.archive
    assert (result.simulations, len(archive.runs), len(archive.processes)) == (9, 3, 9)
    assert result.robustness <= min(one.robustness for one in whole[:6])
