import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.trees.boosting import BoostingConfig, fit_regressor
from gaze_ros.trees.forest import find_leaves, predict, quantize
from gaze_ros.trees.gaussian_forest import DEVIATION_X, MEAN_Y, SLOPE, fit_gaussian_forest
from gaze_ros.trees.splitting import TreeConfig, create_split_candidates, grow_tree
from gaze_ros.vision.regression.voting import find_mode

PAIRS = np.array([(a, b) for a in range(6) for b in range(a)])


def sample_features(count, seed=0):
    features = np.random.default_rng(seed).integers(0, 256, (count, 6), np.uint8)
    features[:, 0] = 0
    return features


def get_leaf_indices(splits, features):
    leaf_indices = np.empty(len(splits), np.uint32)
    find_leaves(splits, features, leaf_indices)
    return leaf_indices


@given(st.integers(0, 2**31), st.integers(0, 6))
def test_find_leaves_matches_recursive_traversal(seed, depth):
    rng = np.random.default_rng(seed)
    split_count = 2**depth - 1
    splits = rng.integers((0, 0, -200), (6, 6, 200), (3, split_count, 3)).astype(np.int16)
    features = rng.integers(0, 256, 6, np.uint8)

    def traverse(tree, node):
        if node >= split_count:
            return node - split_count
        first, second, threshold = tree[node]
        return traverse(
            tree, 2 * node + 1 + (int(features[first]) - int(features[second]) > threshold)
        )

    assert get_leaf_indices(splits, features).tolist() == [traverse(tree, 0) for tree in splits]


@pytest.mark.parametrize("information_gain", [False, True])
def test_tree_selects_informative_feature_pair(information_gain):
    features = sample_features(3000)
    rng = np.random.default_rng(1)
    step = features[:, 4].astype(int) - features[:, 2] > 40
    targets = (rng.normal(0, 0.1, (3000, 2)) + step[:, None] * (1, -2)).astype(np.float32)
    config = TreeConfig(1, 100, 10, information_gain)
    candidates = create_split_candidates(features, PAIRS)
    [(first, second, threshold)] = grow_tree(
        features, np.arange(3000), targets, candidates, config, 0
    )
    assert (first, second) == (4, 2)
    assert abs(threshold - 40) <= 8


def test_information_gain_separates_leaves_by_variance():
    features = sample_features(4000)
    rng = np.random.default_rng(2)
    targets = rng.normal(0, np.where(features[:, 3:4] > 128, 3.0, 0.3), (4000, 2)) + (0, 5)
    forest = fit_gaussian_forest(
        features, targets, [PAIRS], TreeConfig(1, 100, 10, True), 4000, rng
    )
    values = forest.leaves[0] * forest.leaf_scale
    assert values[0, DEVIATION_X] < 0.8
    assert values[1, DEVIATION_X] == pytest.approx(3, rel=0.1)
    assert values[:, MEAN_Y] == pytest.approx(5, abs=0.2)


def test_regressor_fits_nonlinear_target_deterministically():
    def compute_targets(features):
        x = features.astype(float) / 128 - 1
        return np.column_stack([np.abs(x[:, 1]) + x[:, 2], np.sign(x[:, 3] - x[:, 4])])

    def fit():
        features = sample_features(4000)
        config = BoostingConfig(48, depth=4, learning_rate=0.3, ridge=1)
        targets = compute_targets(features)
        rng = np.random.default_rng(0)
        return fit_regressor(features, targets, PAIRS, np.ones(1), [targets], config, rng)

    regressor = fit()
    test_features = sample_features(500, seed=5)
    errors = np.array([predict(regressor, row) for row in test_features]) - compute_targets(
        test_features
    )
    assert np.abs(errors).mean(axis=0) == pytest.approx(0, abs=0.12)
    assert np.array_equal(fit().forest.leaves, regressor.forest.leaves)


def test_gates_cycle_through_gating_targets():
    features = sample_features(4000)
    rng = np.random.default_rng(0)
    gating_targets = [features[:, [3, 3]].astype(float), features[:, [4, 4]].astype(float)]
    config = BoostingConfig(8, gate_count=3, gate_depth=1)
    regressor = fit_regressor(
        features, gating_targets[0], PAIRS, np.ones(1), gating_targets, config, rng
    )
    assert [max(gate[0, :2]) for gate in regressor.gates] == [3, 4, 3]


@given(st.integers(0, 2**31))
def test_quantization_error_is_bounded_by_half_step(seed):
    values = np.random.default_rng(seed).normal(0, (1, 100, 0), (4, 8, 3))
    integers, scale = quantize(values, (0, 1))
    assert (np.abs(integers * scale - values) <= 0.501 * scale).all()


def test_mean_shift_ignores_outliers():
    cluster = np.random.default_rng(0).normal(0, 0.02, (80, 2)).view(complex).ravel() + 0.1 - 0.2j
    votes = np.r_[cluster, np.full(20, 0.9 + 0.5j)]
    assert abs(find_mode(votes, 0.1) - (0.1 - 0.2j)) < 0.01


def test_gaussian_leaves_learn_their_own_slope_on_a_covariate():
    rng = np.random.default_rng(0)
    features = rng.integers(0, 256, (4000, 6), np.uint8)
    features[:, 0] = 0
    covariate = rng.normal(size=(len(features), 2))
    true_slopes = np.where(features[:, 1] > 128, 0.8, -0.2)
    targets = true_slopes[:, None] * covariate + rng.normal(0, 0.02, covariate.shape)
    config = TreeConfig(1, len(PAIRS), 20, True)
    forest = fit_gaussian_forest(features, targets, [PAIRS], config, 4000, rng, covariate)
    leaves = forest.leaves[0] * forest.leaf_scale
    assert sorted(leaves[:, SLOPE]) == pytest.approx([-0.2, 0.8], abs=0.08)
    assert leaves[:, DEVIATION_X].max() < 0.25
