"""A Gaussian process that stays cheap to refit after every simulation. It knows nothing of formulas."""

import numpy as np
from scipy.linalg import cho_solve, lapack

from falsum.surrogates.distances import matern

# Log-normal priors, as (median, deviation of the log), on the hyperparameters
_LENGTH, _TREND, _NOISE = (1.0, 1.0), (0.5, 1.5), (1e-3, 3.0)
_MOST_BLUR = 0.1  # of the signal's variance


class Process:
    """Matérn 5/2 plus a linear trend. Features in one group share a length scale.

    scikit-learn needs seconds to tune one at these sizes, and checks its arguments for longer than it takes
    to predict. Here tuning takes a few steps on the posterior, and its progress carries over between fits.
    """

    def __init__(self, groups: int, length: float = _LENGTH[0]) -> None:
        self._prior = np.array([(length, _LENGTH[1])] * groups + [_TREND, _NOISE])
        self._settings = np.log(self._prior[:, 0])

    def tune(
        self,
        features: np.ndarray,
        groups: np.ndarray,
        values: np.ndarray,
        rng: np.random.Generator,
        steps: int,
    ) -> None:
        values = values - values.mean()
        if not values.any():
            return
        best = self._log_posterior(self._settings, features, groups, values)
        count, centre, deviation = len(self._settings), np.log(self._prior[:, 0]), self._prior[:, 1]
        for _ in range(steps):
            moved = rng.random(count) < rng.random() ** 2
            moved[rng.integers(count)] = True
            trial = self._settings + moved * rng.normal(size=count) * 0.6 * deviation
            # Within these bounds the covariance stays well conditioned.
            trial = np.clip(trial, centre - 3 * deviation, centre + 3 * deviation)
            if (score := self._log_posterior(trial, features, groups, values)) > best:
                self._settings, best = trial, score

    def optimise(self, features: np.ndarray, groups: np.ndarray, values: np.ndarray, steps: int) -> None:
        """Tune by gradients, which pays with many groups and rare refits."""
        from scipy.optimize import minimize

        def cost(settings: np.ndarray) -> tuple[float, np.ndarray]:
            slope = np.empty(len(settings))
            return -self._log_posterior(settings, features, groups, values - values.mean(), slope), -slope

        if np.ptp(values):
            bounds = np.log(self._prior[:, :1]) + self._prior[:, 1:] * [-3, 3]
            bounds[:-2, 0] -= 2  # a narrow dip needs a very short length scale
            options = {"maxfun": steps, "ftol": 1e-4}
            starts = [self._settings]
            if _noise(self._settings) > 0.01:  # "it is all noise" is a local optimum that hides narrow dips
                starts.append(np.log(self._prior[:, 0]) - np.r_[[2.5] * (len(bounds) - 2), 2, 0])
            ends = [minimize(cost, start, jac=True, bounds=bounds, options=options) for start in starts]
            self._settings = min(ends, key=lambda end: end.fun).x

    def _log_posterior(
        self,
        settings: np.ndarray,
        features: np.ndarray,
        groups: np.ndarray,
        values: np.ndarray,
        slope: np.ndarray | None = None,
    ) -> float:
        """Its gradient is written to `slope`, if that is given."""
        scaled = (features - 0.5) / np.exp(settings[groups])
        trend, (covariance, falls) = np.exp(settings[-2]), matern(scaled, scaled)
        products = scaled @ scaled.T
        factor = _factor(covariance + trend * (1 + products), _noise(settings))
        solved = cho_solve((factor, True), values, check_finite=False)
        misfit = values @ solved
        surprise = (settings - np.log(self._prior[:, 0])) / self._prior[:, 1]
        if slope is not None:  # Rasmussen and Williams, equation 5.9
            inverse = cho_solve((factor, True), np.eye(len(values)), check_finite=False)
            pull = (np.outer(solved, solved) * len(values) / misfit - inverse) / 2
            bend = pull * falls
            each = 2 * (
                bend.sum(axis=1) @ scaled**2 - (scaled * ((bend + trend * pull) @ scaled)).sum(axis=0)
            )
            slope[:-2] = np.bincount(groups, each, len(settings) - 2)
            slope[-2:] = trend * (pull * (1 + products)).sum(), np.exp(settings[-1]) * np.trace(pull)
            slope -= surprise / self._prior[:, 1]
        # The signal variance is profiled out.
        fit = -len(values) / 2 * np.log(misfit) - np.log(np.diag(factor)).sum()
        return float(fit - surprise @ surprise / 2)

    def fit(self, features: np.ndarray, groups: np.ndarray, values: np.ndarray, blur: float = 1.0) -> None:
        """`blur` multiplies the variance of the noise, unless that is large already."""
        tuned = _noise(self._settings)
        self._noise = max(tuned, min(blur * tuned, _MOST_BLUR))
        self._lengths, self._mean = np.exp(self._settings[groups]), values.mean()
        self._trend, self._known = np.exp(self._settings[-2]), (features - 0.5) / self._lengths
        self._whitening = lapack.dtrtri(_factor(self._covariance(self._known), self._noise), lower=True)[0].T
        self._whitened = (values - self._mean) @ self._whitening
        variance = self._whitened @ self._whitened / max(1, len(values) - 1)
        # Equal values say nothing of the scale; assume that they could as well have been zero.
        self._deviation = np.sqrt(variance) if np.ptp(values) else abs(self._mean) or 1.0

    @property
    def lengths(self) -> np.ndarray:
        """Of the last fit, for each feature."""
        return self._lengths

    @property
    def noise(self) -> float:
        """The deviation of an observation about the process, which `predict` leaves out."""
        return float(self._deviation * np.sqrt(self._noise))

    def predict(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation."""
        scaled = (features - 0.5) / self._lengths
        explained = self._covariance(scaled) @ self._whitening
        variance = 1 + self._trend * (1 + (scaled**2).sum(1)) - (explained**2).sum(1)
        return self._mean + explained @ self._whitened, self._deviation * np.sqrt(np.maximum(variance, 1e-12))

    def _covariance(self, scaled: np.ndarray) -> np.ndarray:
        """With the runs of the last fit."""
        return matern(scaled, self._known)[0] + self._trend * (1 + scaled @ self._known.T)


def _factor(covariance: np.ndarray, noise: float) -> np.ndarray:
    return np.linalg.cholesky(covariance + noise * np.eye(len(covariance)))


def _noise(settings: np.ndarray) -> float:
    return float(1e-6 + np.exp(settings[-1]))
