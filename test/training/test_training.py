"""The renderer, the sensor model and a minimal training run. They need the head model."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from gaze_ros import Camera, InputError
from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation, compute_angle
from gaze_ros.parallel import Workers
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rendering.renderer import GRAY, Renderer
from gaze_ros.synthesis.rgbd_scene import INDOOR_LIGHTING
from gaze_ros.synthesis.sensor import simulate_kinect_depth
from gaze_ros.training.augmentation.pipeline import AugmentationConfig, augment_shards
from gaze_ros.training.config import ANCHORED, PAPER, WITH_ENCODER
from gaze_ros.training.dataset.samples import list_shards
from gaze_ros.training.dataset.shards import generate_shards
from gaze_ros.training.fit_cascade import apply_stage_batch, fit_stage
from gaze_ros.training.fit_voting_forest import calibrate_covariance
from gaze_ros.training.trainer import save_component, train_model
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.eye_analysis import create_eye_analyzer
from gaze_ros.vision.regression.model_file import load_model
from support.paths import FIXTURES_DIRECTORY

CAMERA = Camera(3000, 3000, 199.5, 99.5)
HEAD_POSITION = np.array([0.0, 0.0, 1000.0])


@pytest.fixture(scope="module")
def render_face(asset_directory):
    population = load_population(asset_directory, held_out=False)
    person = replace(population.sample_person(np.random.default_rng(0), glasses=False), fringe=None)
    renderer = Renderer(population.head)

    def render(yaw=0.0, pitch=0.0, blink=0.0, target_distance=1e5):
        image = np.zeros((1, 200, 400), np.float32)
        pose = Pose(
            angles_to_rotation(0, 0),
            HEAD_POSITION,
            HEAD_POSITION + target_distance * angles_to_direction(yaw, pitch),
            blink,
        )
        rng = np.random.default_rng(0)
        return image[0], renderer.render(image, person, pose, INDOOR_LIGHTING, CAMERA, GRAY, rng)

    return render


@pytest.fixture(scope="module")
def sample_directory(asset_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    generate_shards(directory, asset_directory, 200, seed=3)
    return directory


def test_rendered_pupil_matches_label_and_anatomical_displacement(render_face):
    (ahead_image, ahead) = render_face()
    (image, right) = render_face(yaw=20)
    assert compute_angle(right.gaze, angles_to_direction(20, 0)) < 0.1
    displacement_mm = (right.pupils - ahead.pupils).mean(axis=0) / 3
    assert displacement_mm == pytest.approx([12.6 * np.sin(np.radians(20)), 0], abs=0.6)
    x, y = np.rint(right.pupils[0]).astype(int)
    assert image[y - 2 : y + 3, x - 2 : x + 3].min() < 0.08 < ahead_image[y, x + 12]


def test_eyelids_follow_gaze_and_close_on_blink(render_face):
    heights = [render_face(pitch=pitch)[1].eyelids[0, 2, 1] for pitch in (20, 0, -20)]
    assert np.diff(heights).min() > 5
    closed_eyelids = render_face(blink=1.0)[1].eyelids
    overlap_mm = (closed_eyelids[:, 2, 1] - closed_eyelids[:, 6, 1]) / 3
    assert ((overlap_mm >= 0) & (overlap_mm < 3)).all()


def test_eyes_converge_on_a_near_target(render_face):
    left, right = render_face(target_distance=300)[1].eye_gazes
    assert left[0] > 0.07 and right[0] < -0.07


def test_kinect_quantization_grows_with_range_and_edges_are_invalid():
    rng = np.random.default_rng(0)
    near, far = (
        simulate_kinect_depth(np.full((60, 60), z), 4.0, 1.0, rng) for z in (1000.0, 2000.0)
    )
    assert np.diff(np.unique(near[near > 0])).mean() == pytest.approx(2.85, abs=0.5)
    assert np.diff(np.unique(far[far > 0])).mean() == pytest.approx(11.4, abs=1)
    assert far[far > 0].mean() == pytest.approx(2000, abs=3)
    edge = simulate_kinect_depth(
        np.repeat([[1000.0] * 30 + [2000.0] * 30], 60, axis=0), 4.0, 1.0, rng
    )
    assert not edge[:, 30].any()


def test_shard_generation_resumes_and_rejects_different_seed(asset_directory, sample_directory):
    kept_path = sample_directory / "held_out-00000.npy"
    deleted_path = sample_directory / "train-00000.npy"
    stamp = kept_path.stat().st_mtime_ns
    content = np.load(deleted_path)
    deleted_path.unlink()
    generate_shards(sample_directory, asset_directory, 200, seed=3)
    resumed = np.load(deleted_path)
    # Rounding differs between runs, by one gray level in a few pixels.
    assert np.abs(resumed["picture"].astype(int) - content["picture"]).mean() < 0.01
    assert resumed["state"] == pytest.approx(content["state"], abs=0.01)
    assert kept_path.stat().st_mtime_ns == stamp
    with pytest.raises(InputError, match="seed 3, not 4"):
        generate_shards(sample_directory, asset_directory, 200, seed=4)


@pytest.mark.parametrize("cause", ["closed", "misaligned"])
def test_covariance_calibration_ignores_invisible_eyes(sample_directory, cause):
    rng = np.random.default_rng(0)
    model = load_model(FIXTURES_DIRECTORY / "model_format_2.npz")
    samples = augment_shards(
        list_shards(sample_directory, "held_out"),
        AugmentationConfig(0, illumination_variation=0),
        rng,
    )
    hypotheses = samples["truth"][:, None].copy()
    hypotheses[:, 0, state.EYE_GAZES] += rng.normal(0, 0.08, (len(hypotheses), 1, 2))
    is_invisible = np.arange(len(hypotheses)) % 5 == 0
    confidences = np.ones(len(hypotheses))
    if cause == "closed":
        for lids in state.EYELIDS:
            hypotheses[is_invisible, 0, lids[state.UPPER_LID]] = hypotheses[
                is_invisible, 0, lids[state.LOWER_LID]
            ]
    else:
        confidences[is_invisible] = 0.2
    samples["truth"][is_invisible, state.EYE_GAZE] += 1
    scale_with_all, scale_with_visible = (
        calibrate_covariance(
            model.voting_forest,
            create_eye_analyzer(model.eye_quality_stage, None),
            samples[rows],
            hypotheses[rows],
            confidences[rows],
        ).covariance_scale
        for rows in (slice(None), ~is_invisible)
    )
    assert scale_with_all == pytest.approx(scale_with_visible, rel=0.2)


def shrink_config(config):
    def shrink_stage(stage):
        patch = replace(
            stage.patch, width=24, height=12, pixel_size_mm=2 * stage.patch.pixel_size_mm
        )
        return replace(
            stage, patch=patch, boosting=replace(stage.boosting, tree_count=8, gate_depth=1)
        )

    return replace(
        config,
        face_stages=tuple(map(shrink_stage, config.face_stages[:1])),
        verification_stage=shrink_stage(config.verification_stage),
        eye_quality_stage=config.eye_quality_stage and shrink_stage(config.eye_quality_stage),
        encoder=config.encoder and replace(config.encoder, step_count=3, batch_size=8),
        eye_stages=tuple(map(shrink_stage, config.eye_stages[:1] + config.eye_stages[-1:])),
        voting_forest=replace(
            config.voting_forest, tree_count=2, tree=config.voting_forest.tree._replace(depth=3)
        ),
    )


def test_stage_ignores_gazes_below_its_limit(sample_directory):
    shards = list_shards(sample_directory, "train")
    samples = augment_shards(shards, AugmentationConfig(0), np.random.default_rng(0))
    # Every estimate is exact, except the gaze of the steep samples.
    states = samples["truth"].copy()
    is_steep = states[:, state.EYE_GAZES, 1].mean(axis=1) > np.sin(np.radians(35))
    for row in state.EYE_GAZES:
        states[is_steep, row, 1] -= 0.3

    def measure_correction(max_gaze_down_deg):
        config = shrink_config(WITH_ENCODER).eye_stages[0]
        config = replace(config, max_gaze_down_deg=max_gaze_down_deg)
        stage = fit_stage(config, samples, states, np.random.default_rng(0))
        hypotheses = states[:, None].copy()
        apply_stage_batch(stage, samples, hypotheses)
        return np.abs(hypotheses[:, 0] - states)[is_steep, state.EYE_GAZE, 1].mean()

    assert measure_correction(35) < 0.001 < 0.01 < measure_correction(90)


def test_augmentation_is_independent_of_worker_count(sample_directory):
    shards = list_shards(sample_directory, "held_out") * 3
    serial, parallel = (
        augment_shards(shards, AugmentationConfig(0.5), np.random.default_rng(0), Workers(jobs))
        for jobs in (1, 2)
    )
    # Newly compiled and cached kernels can round differently.
    assert np.mean(serial["crop"] != parallel["crop"]) < 0.001
    assert serial["eyes"] == pytest.approx(parallel["eyes"], abs=1e-3)


@pytest.mark.parametrize(
    ("config", "patch_count"),
    [
        pytest.param(
            WITH_ENCODER,
            1,
            marks=pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed"),
        ),
        (ANCHORED, 1),
        (PAPER, 30),
    ],
)
def test_presets_train_and_resume(asset_directory, sample_directory, tmp_path, config, patch_count):
    save_component(
        train_model(sample_directory, asset_directory, shrink_config(config), seed=0),
        tmp_path / "model.npz",
    )
    model = load_model(tmp_path / "model.npz")
    assert (
        len(model.voting_forest.patch_offsets) == patch_count
        and model.voting_forest.covariance_scale > 0
    )
    output_rows = [stage.rows.tolist() for stage in model.eye_stages]
    last_rows = [*range(state.EYE_ROWS)] if config.encoder else [state.EYE_GAZE]
    assert output_rows == ([[*range(state.EYE_ROWS)], last_rows] if config is not PAPER else [])
    max(
        (sample_directory / "stages").glob("voter-*"), key=lambda path: path.stat().st_mtime
    ).unlink()
    stamps = {path: path.stat().st_mtime_ns for path in (sample_directory / "stages").iterdir()}
    resumed = train_model(sample_directory, asset_directory, shrink_config(config), seed=0)
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())
    assert resumed.voting_forest.covariance_scale == pytest.approx(
        model.voting_forest.covariance_scale, rel=0.2
    )


def test_missing_pytorch_is_reported_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr("gaze_ros.training.trainer.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install torch"):
        train_model(tmp_path, tmp_path, WITH_ENCODER, seed=0)


def test_missing_samples_or_assets_error_names_command(tmp_path):
    with pytest.raises(InputError, match="gaze-ros synth"):
        train_model(tmp_path, tmp_path, PAPER, seed=0)
    with pytest.raises(InputError, match="fetch --training"):
        generate_shards(tmp_path / "out", tmp_path, 10, seed=0)
