import numpy as np
import pytest
from scipy import stats

from benchmarks.significance import Noise, measure_noise, share_found
from tvdiff_pyg.experiments.statistics.activity import activity_groups
from tvdiff_pyg.experiments.statistics.differences import rank_rows
from tvdiff_pyg.experiments.statistics.measurements import Measurements, mean_of_folds
from tvdiff_pyg.experiments.statistics.significance import estimate, holm_correction

BASE, NOISE = np.random.default_rng(0).normal(size=(2, 1, 200))
NOISE -= NOISE.mean()
LOUD_SEEDS = Noise(users=BASE[0], residuals=NOISE[0], seed_deviation=0.15)


def row(values):
    return Measurements({"ndcg@20": values}, {"ndcg@20": values.mean(axis=1).tolist()})


def users_alone(first, second):
    return stats.ttest_rel(first.mean(axis=0), second.mean(axis=0)).pvalue


def test_with_one_seed_each_it_is_the_paired_t_test():
    other = BASE + NOISE + 0.1
    found, expected = estimate(other, BASE), stats.ttest_rel(other[0], BASE[0])
    assert found.p_value() == pytest.approx(expected.pvalue)
    assert found.interval() == pytest.approx(tuple(expected.confidence_interval()))


def test_with_users_who_all_agree_it_is_the_t_test_over_seeds():
    first, second = np.array([1.0, 1.4, 1.9]), np.array([0.1, 0.2, 0.6])
    found = estimate(BASE + first[:, None], BASE + second[:, None])
    t = stats.ttest_ind(first, second, equal_var=False).statistic
    assert found.p_value() == pytest.approx(2 * stats.t.sf(t, 2))


def test_a_worked_interval():
    # The mean squares are 14 for users, 6 for seeds and 2 for the residual, of six values.
    found = estimate(np.array([[1.0, 2, 3], [1, 4, 7]]) + np.array([0, -1, 1]))
    assert found.variances == pytest.approx([(14 - 2) / 6, 6 / 6])
    margin = (2 * 4.302653 + 1 * 12.706205) / 3 * 3**0.5
    assert found.interval() == pytest.approx((3 - margin, 3 + margin))


def test_p_is_five_percent_where_the_interval_reaches_zero():
    values = LOUD_SEEDS.draw(3, np.random.default_rng(0))
    low, _ = estimate(values, NOISE).interval()
    assert estimate(values - low, NOISE).p_value() == pytest.approx(0.05)


@pytest.mark.parametrize("shift", [1e-12, 1e-3, 1e3, 1e12])
@pytest.mark.parametrize("seeds", [1, 2, 30])
def test_any_difference_has_a_p(shift, seeds):
    values = LOUD_SEEDS.draw(seeds, np.random.default_rng(0))
    p = estimate(values - values.mean() + shift).p_value()
    assert p > 0.95 if shift < 1 else 0 <= p < 0.001


def test_no_variance_and_a_single_user():
    assert estimate(BASE, BASE).p_value() == 1
    assert estimate(BASE, BASE).interval() == (0, 0)
    assert estimate(np.ones((2, 5)), np.zeros((1, 5))).p_value() == 0
    alone = estimate(np.ones((3, 1)), np.zeros((1, 1)))
    assert (alone.mean, alone.p_value(), alone.interval()) == (1, 1, (None, None))


def test_users_without_a_value_are_left_out():
    padded = np.concatenate([BASE, np.full((1, 50), np.nan)], axis=1)
    assert estimate(padded).interval() == estimate(BASE).interval()


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_a_model_is_seldom_found_to_differ_from_itself(seeds):
    assert share_found(LOUD_SEEDS, seeds, trials=300) <= 0.07
    chance = np.random.default_rng(0)
    paired = [users_alone(*(LOUD_SEEDS.draw(seeds, chance) for _ in "ab")) for _ in range(300)]
    assert np.mean(np.array(paired) < 0.05) > 0.25


def test_five_seeds_find_a_difference_of_four_standard_errors():
    assert share_found(LOUD_SEEDS, 5, trials=400, errors=4) >= 0.8


def test_the_noise_that_was_put_in_is_measured():
    found = measure_noise(LOUD_SEEDS.draw(400, np.random.default_rng(0)))
    assert found.seed_deviation == pytest.approx(0.15, rel=0.1)
    assert found.residuals.std() == pytest.approx(NOISE.std(), rel=0.02)


def test_holm_gives_worked_values():
    corrected = holm_correction({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.9})
    assert corrected == pytest.approx({"d": 0.025, "a": 0.04, "c": 0.09, "b": 0.09, "e": 0.9})


def test_the_test_against_the_best_counts_every_pair():
    rows = {"near": row(BASE + NOISE), "best": row(BASE + 0.3), "twin": row(BASE + NOISE)}
    ranking, raw = rank_rows(rows), users_alone(BASE + 0.3, BASE + NOISE)
    assert (ranking.best, len(ranking.pairs)) == ("best", 3)
    assert [ranking.p_value(label) for label in rows] == pytest.approx([3 * raw, None, 3 * raw])
    assert ranking.differences("near")["ndcg@20"].mean == pytest.approx(-0.3)


def test_folds_add_evidence_only_with_other_users():
    ids, others = [[f"{letter}{n}" for n in range(200)] for letter in "ab"]
    one = estimate(BASE).variances.sum()
    same, apart = (
        estimate(mean_of_folds([row(BASE), row(BASE + 1)], users, ["ndcg@20"]).by_seed["ndcg@20"])
        for users in ([ids, ids], [ids, others])
    )
    assert (same.mean, apart.mean) == pytest.approx([BASE.mean() + 0.5] * 2)
    assert (same.variances.sum(), apart.variances.sum()) == pytest.approx((one, one / 2), rel=0.01)


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([9, 0, 4, 1, 5, 7], {"light": (2, 0, 1), "medium": (2, 4, 5), "heavy": (2, 7, 9)}),
        ([3, 3, 3, 3, 3, 8], {"light": (5, 3, 3), "heavy": (1, 8, 8)}),
    ],
)
def test_users_are_put_in_thirds_and_ties_stay_together(lengths, expected):
    groups = activity_groups(np.array(lengths))
    assert {name: tuple(group.model_dump().values()) for name, group in groups.items()} == expected
