"""How good the three answers are: python benchmarks/analysis_quality.py MEASURE [SEEDS]

region        three separate regions: how often all are found, and the overlap with the true set beside the
              best of three classifiers trained on as many uniform samples (20 seeds)
coverage      probabilities near 0.001: how often the interval covers, and the variance beside plain Monte
              Carlo's (20 seeds; name problems after the seeds to run others than the first two)
transmission  the estimate for at6a beside a million plain samples (20 seeds)
limit         the speed limit that 30 simulations reach (20 seeds)
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import falsum

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from questions import problems

FIRST_SEED = 1000  # development used those below
REGIONS = {
    "2-D cones, 0.7 %": (200, lambda seed: problems.balls(2, [0.004, 0.002, 0.001], seed)),
    "2-D bumps and decoys": (200, lambda seed: problems.bumps(2, seed)),
    "6-D wells, 0.35 %": (500, lambda seed: problems.balls(6, [0.002, 0.001, 0.0005], seed, "well")),
    "6-D cubes, 1.2 %": (500, lambda seed: problems.boxes(6, 0.2, seed)),
    "6-D bumps and decoys": (500, lambda seed: problems.bumps(6, seed)),
}
RARE = {
    "two_wells_4d": lambda seed: problems.balls(4, [6e-4, 4e-4], seed, "well"),
    "two_tails_12d": lambda seed: problems.normal_tails(12, 1e-3, sides=2),
    "discrete_6d": lambda seed: problems.mixed(),
    "two_corners_5d": lambda seed: problems.corners(5, 1e-3),
    "constrained_4d": lambda seed: problems.constrained(),
    "trapdoor_3d": lambda seed: problems.trapdoor(),
    "two_tails_30d": lambda seed: problems.normal_tails(30, 1e-3, sides=2),
}


def region(seeds):
    for name, (budget, make) in REGIONS.items():
        found, ours, theirs = 0, [], []
        for seed in seeds:
            problem, rng = make(seed), np.random.default_rng(seed)
            answer = falsum.failure_region(problem.model, problems.FORMULA, budget, seed)
            found += problem.regions_of(answer.result.counterexamples) == {0, 1, 2}
            ours.append(problem.overlap(problem.predictor(answer)))
            samples = rng.random((budget, len(problem.ranges)))
            labels = problem.margin(samples) < 0
            classifiers = [
                SVC(C=100, class_weight="balanced"),
                KNeighborsClassifier(1),
                RandomForestClassifier(30, class_weight="balanced", random_state=seed),
            ]
            theirs.append(
                [labels.any() and problem.overlap(c.fit(samples, labels).predict) for c in classifiers]
            )
        best = np.mean(theirs, axis=0).max()
        print(
            f"{name:22} all three in {found}/{len(seeds)}; overlap {np.mean(ours):.2f}, classifier {best:.3f}"
        )


def coverage(seeds, *names):
    for name in names or list(RARE)[:2]:
        start, truth = time.process_time(), RARE[name](0).probability
        answers = (RARE[name](seed).estimate(1000, seed) for seed in seeds)
        _judge(name, answers, truth, start)


def transmission(seeds, samples=1_000_000):
    # Six control points in 30 s: the first lasts 5 s. Only a run that is fast and quiet by 4 s can violate.
    brief, (model, formula) = (
        falsum.load_model("transmission", horizon=4),
        falsum.load_requirement("at6a", horizon=30),
    )
    segment, hits = np.minimum(np.arange(len(model.time)) // 500, 5), 0
    rng = np.random.default_rng(0)
    for _ in range(int(samples)):
        throttle, brake = rng.random((2, 6)) * [[100], [325]]
        start = brief.function(brief.time, np.full(401, throttle[0]), np.full(401, brake[0]))
        if start["speed"].max() >= 35 and start["rpm"].max() < 3000:
            trace = model.simulate(throttle=throttle[segment], brake=brake[segment])
            hits += falsum.evaluate(formula, trace).verdict == "violated"
    low, high = binomtest(hits, int(samples)).proportion_ci()
    print(f"{samples} plain samples: {hits / int(samples):.3g} ({low:.3g} to {high:.3g})", flush=True)
    start, answers = time.process_time(), (falsum.estimate(model, formula, 1000, seed) for seed in seeds)
    _judge("at6a", answers, hits / int(samples), start)


def _judge(name, answers, truth, start):
    rows = [(one.probability, *one.interval, *one.interval_if_no_region_missed) for one in answers]
    if not rows:
        return
    estimate, *ends = np.transpose(rows) / truth
    gain = (1 - truth) / truth / 1000 / np.mean((estimate - 1) ** 2)
    seconds = (time.process_time() - start) / len(rows)
    print(
        f"{name}: p {truth:.3g}, mean {estimate.mean():.3f} p, error² 1/{gain:.1f} of plain; {seconds:.1f} s"
    )
    for label, (low, high) in {"interval": ends[:2], "if no region was missed": ends[2:]}.items():
        covered = f"covered {np.sum((low <= 1) & (high >= 1))}/{len(rows)}"
        print(f"  {label}: {covered}, median {np.median(low):.2f} p to {np.median(high):.2f} p", flush=True)


def limit(seeds):
    model, needed = falsum.load_model("transmission"), []
    for seed in seeds:
        answer = falsum.mine(model, "always[0,20](speed < limit)", budget=30, seed=seed)
        needed += [done for done, value in answer.progress if value >= 120.2][:1]
    print(f"120.2 mph in {len(needed)}/{len(seeds)}, mean {np.mean(needed):.1f} runs, most {max(needed)}")


if __name__ == "__main__":
    measures = {
        "region": (region, 20),
        "coverage": (coverage, 20),
        "transmission": (transmission, 20),
        "limit": (limit, 20),
    }
    if len(sys.argv) < 2 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    measure, count = measures[sys.argv[1]]
    measure(range(FIRST_SEED, FIRST_SEED + int(sys.argv[2] if sys.argv[2:] else count)), *sys.argv[3:])
