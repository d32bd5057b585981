"""Each kind's equation against statsmodels and scipy."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats

from lagwise.nonlinear.additive import LEAST_NOISE, Additive
from lagwise.nonlinear.bessel import log_scaled_i0, resultant_over_length
from lagwise.nonlinear.glm import least_squares, maximum_likelihood
from lagwise.nonlinear.laws import HurdleGamma, Multinomial, NegativeBinomial, VonMises
from lagwise.regression.density import GRID

N_ROWS = 1500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return sm.add_constant(rng.normal(size=(N_ROWS, 2)))


def assert_same_fit(found, oracle):
    np.testing.assert_allclose(found.weights[:, 0], oracle.params, atol=2e-3)
    np.testing.assert_allclose(np.sqrt(found.covariance.diagonal()), oracle.bse, rtol=0.02)
    assert found.deviance == pytest.approx(-2 * oracle.llf, abs=0.1)


def test_least_squares_is_a_gaussian_glm(x, rng):
    y = x @ [1, 0.5, -0.3] + rng.normal(size=N_ROWS)
    assert_same_fit(least_squares(x.T @ x, y @ x, y, lambda it: it.T @ x.T), sm.GLM(y, x).fit())


@pytest.mark.parametrize("noise", [1.0, 1e-3, 1e-6])
def test_least_squares_knows_the_variance_however_little_is_left(x, rng, noise):
    y = x @ [100, 50, -30] + noise * rng.normal(size=N_ROWS)
    found = least_squares(x.T @ x, y @ x, y, lambda it: it.T @ x.T)
    expected = sm.OLS(y, x).fit().ssr / N_ROWS + LEAST_NOISE**2
    assert found.variance == pytest.approx(expected, rel=1e-4, abs=0)


def test_the_tables_give_the_bessel_functions():
    x = np.geomspace(1e-6, 1e9, 5000).reshape(2, -1)
    np.testing.assert_allclose(log_scaled_i0(x), np.log(special.i0e(x)), rtol=0, atol=1e-11)
    ratio = special.i1e(x) / special.i0e(x)
    np.testing.assert_allclose(resultant_over_length(x) * x, ratio, rtol=1e-11)
    assert log_scaled_i0(np.zeros(1))[0] == pytest.approx(0, abs=1e-11)
    assert np.isnan(log_scaled_i0(np.array([np.nan]))).all()


@pytest.mark.parametrize("law", [NegativeBinomial(2.5), VonMises()])
def test_encoded_values_have_the_same_costs_and_scores(rng, law):
    values, predictors = rng.poisson(2, 200) * 1.0, rng.normal(size=(law.width, 200))
    plain, quick = (
        np.vstack([law.costs(it, predictors), law.derivatives(it, predictors).scores])
        for it in (values, law.encoded(values))
    )
    np.testing.assert_allclose(quick, plain)


def test_a_switch_is_logistic(x, rng):
    y = 1.0 * (rng.random(N_ROWS) < special.expit(x @ [-1, 1.2, 0.4]))
    oracle = sm.GLM(y, x, sm.families.Binomial()).fit()
    assert_same_fit(maximum_likelihood(x.T, y, Multinomial()), oracle)


def test_a_count_without_excess_variance_is_poisson(x, rng):
    y = 1.0 * rng.binomial(20, np.exp(x @ [0.3, 0.4, -0.2]) / 20)
    oracle = sm.GLM(y, x, sm.families.Poisson()).fit()
    assert_same_fit(maximum_likelihood(x.T, y, NegativeBinomial()), oracle)


def test_a_count_with_excess_variance_is_negative_binomial(x, rng):
    y = 1.0 * rng.poisson(np.exp(x @ [1, 0.4, -0.2]) * rng.gamma(2, 0.5, N_ROWS))
    found, oracle = maximum_likelihood(x.T, y, NegativeBinomial()), sm.NegativeBinomial(y, x).fit()
    assert found.law.size == pytest.approx(1 / oracle.params[-1], rel=0.02)
    family = sm.families.NegativeBinomial(alpha=1 / found.law.size)
    assert_same_fit(found, sm.GLM(y, x, family).fit())


def test_an_amount_is_logistic_for_any_at_all_and_gamma_for_how_much(x, rng):
    wet = rng.random(N_ROWS) < special.expit(x @ [-0.5, 1, 0])
    y = wet * rng.gamma(2, np.exp(x @ [0, 0.2, 0.5]) / 2)
    found = maximum_likelihood(x.T, y, HurdleGamma())
    any_at_all = sm.GLM(1.0 * wet, x, sm.families.Binomial()).fit()
    how_much = sm.GLM(y[wet], x[wet], sm.families.Gamma(sm.families.links.Log())).fit()
    np.testing.assert_allclose(found.weights.T, [any_at_all.params, how_much.params], atol=3e-3)
    shape = stats.gamma.fit(y[wet] / how_much.mu, floc=0)[0]
    assert found.law.shape == pytest.approx(shape, rel=0.02)
    amounts = stats.gamma.logpdf(y[wet], shape, scale=how_much.mu / shape).sum()
    assert found.deviance == pytest.approx(-2 * (any_at_all.llf + amounts), abs=0.2)


def test_a_category_is_multinomial(x, rng):
    odds = x @ [[0, 0.5, -0.5], [0, 1, -1], [0, 0, 0.7]]
    y = 1.0 * (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
    found, oracle = maximum_likelihood(x.T, y, Multinomial(3)), sm.MNLogit(y, x).fit(disp=False)
    np.testing.assert_allclose(found.weights, oracle.params, atol=3e-3)
    np.testing.assert_allclose(np.sqrt(found.covariance.diagonal()), oracle.bse.ravel(), rtol=0.02)
    assert found.deviance == pytest.approx(-2 * oracle.llf, abs=0.1)


def test_an_angle_is_von_mises(x, rng):
    def deviance(weights):
        east, north = (x @ weights.reshape(3, 2)).T
        return -2 * stats.vonmises.logpdf(y, np.hypot(east, north), np.arctan2(north, east)).sum()

    east, north = (x @ [[2, 0], [0, 3], [1, 1]]).T
    y = rng.vonmises(np.arctan2(north, east), np.hypot(east, north)) % (2 * np.pi)
    found, oracle = maximum_likelihood(x.T, y, VonMises()), optimize.minimize(deviance, np.ones(6))
    np.testing.assert_allclose(found.weights.ravel(), oracle.x, atol=5e-3)
    assert found.deviance == pytest.approx(oracle.fun, abs=0.02)


def test_weights_stay_finite_where_a_cause_settles_the_matter(x):
    found = maximum_likelihood(x.T, 1.0 * (x[:, 1] > 0), Multinomial())
    assert np.abs(found.weights).max() < 100 and found.deviance < 100


LAWS = [Multinomial(), Multinomial(4), NegativeBinomial(1.5), HurdleGamma(0.7), VonMises()]


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_draws_follow_the_likelihood_and_their_noise_gives_them_back(law, rng):
    predictors = rng.normal(size=(law.width, 20_000))
    values = law.draw(predictors, rng.standard_normal(20_000))
    found = law.derivatives(values, predictors)
    # Under the right law, the scores have mean zero and the information as their variance.
    np.testing.assert_allclose(found.scores.mean(axis=1), 0, atol=0.02)
    information = found.weights - (0 if found.shared is None else found.shared**2)
    np.testing.assert_allclose(found.scores.var(axis=1), information.mean(axis=1), rtol=0.08)
    noise = law.noise(values, predictors, rng.uniform(1e-6, 1, 20_000))
    assert stats.kstest(noise, "norm").pvalue > 1e-3
    np.testing.assert_allclose(law.draw(predictors, noise), values, atol=1e-5)


def test_a_density_is_straight_between_its_knots_and_flat_past_them(rng):
    law = Additive.of(rng.laplace(size=N_ROWS), tied=False)
    unit, heights = law.density.unit[0], law.density.costs[0]
    points = np.r_[GRID, 5 * rng.standard_cauchy(2000), -np.inf, np.inf, np.nan]
    expected = np.interp(points, GRID, heights) + np.log(unit)
    np.testing.assert_allclose(law.costs(points * unit, np.zeros(1)), expected, rtol=1e-9)
