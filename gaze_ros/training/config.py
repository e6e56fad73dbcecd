"""Training presets: the shipped configuration, one without an encoder, and the paper baseline."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gaze_ros.trees.boosting import BoostingConfig
from gaze_ros.trees.splitting import TreeConfig
from gaze_ros.vision.regression.features import ANCHOR_BOTH_EYES, ANCHOR_EYE, ANCHOR_PUPIL


@dataclass(frozen=True)
class PatchConfig:
    """The geometry of a `PatchSpec`, and the distribution of its sample points."""

    anchor: int
    width: int
    height: int
    pixel_size_mm: float
    offset_y_mm: float
    sample_point_count: int
    sample_radius_mm: float


@dataclass(frozen=True)
class StageConfig:
    """The input patch and boosting parameters of one cascade stage."""

    patch: PatchConfig
    boosting: BoostingConfig
    gaze_only: bool = False
    max_gaze_down_deg: float = 90.0
    """The stage is not fitted to samples that look farther below the camera."""


@dataclass(frozen=True)
class VotingForestConfig:
    """The input patch and tree parameters of the voting forest."""

    patch: PatchConfig
    tree_count: int
    tree: TreeConfig
    anchored: bool
    """Whether patches have fixed offsets from the cascade's landmarks, or random offsets."""
    patch_count: int = 1
    rows_per_tree: int = 50_000
    encoder_weight: float = 0.6
    """The encoder's weight in a vote, before the leaf's correction."""
    correction_gain: float = 1.0
    """Scales each leaf's offset and its correction of the weight."""


@dataclass(frozen=True)
class EncoderConfig:
    """The encoder's architecture and optimization. A layer is (channel count, stride)."""

    eye_patch: PatchConfig = PatchConfig(ANCHOR_EYE, 48, 32, 0.9, -2.5, 1, 1.0)
    face_patch: PatchConfig = PatchConfig(ANCHOR_BOTH_EYES, 48, 24, 2.6, 6.0, 1, 1.0)
    eye_layers: tuple[tuple[int, int], ...] = ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1))
    face_layers: tuple[tuple[int, int], ...] = ((16, 2), (32, 2), (48, 2), (48, 1), (64, 2))
    eye_size: int = 96
    face_size: int = 64
    fusion_sizes: tuple[int, ...] = (128, 64)
    max_sample_count: int = 130_000
    """Limits memory: each sample gives two examples of 12 kB."""
    step_count: int = 21_500
    batch_size: int = 128
    learning_rate: float = 0.01
    weight_decay: float = 0.03
    jitter: float = 1.0
    """The strength of the random warps and tone curves that each batch gets."""
    precision_exponent: float = 0.5
    """See `compute_loss`."""
    landmark_weight: float = 0.5


@dataclass(frozen=True)
class TrainingConfig:
    """The configuration of every model component."""

    face_stages: tuple[StageConfig, ...]
    verification_stage: StageConfig
    eye_stages: tuple[StageConfig, ...]
    depth_stages: tuple[BoostingConfig, ...]
    eye_quality_stage: StageConfig | None
    encoder: EncoderConfig | None
    voting_forest: VotingForestConfig
    face_sample_count: int = 100_000
    """Rendered samples for the face stages, whose accuracy saturates at this count.

    One third as many portrait samples are added.
    """


def _create_face_stage(pixel_size_mm: float, sample_radius_mm: float) -> StageConfig:
    patch = PatchConfig(ANCHOR_BOTH_EYES, 56, 28, pixel_size_mm, 5.0, 192, sample_radius_mm)
    return StageConfig(patch, BoostingConfig(64, learning_rate=0.25, ridge=5000))


def _create_eye_stage(
    anchor: int, width: int, height: int, pixel_size_mm: float, sample_radius_mm: float
) -> StageConfig:
    """Configure an eye stage.

    The patch is tight around the eye aperture, since the surrounding skin encodes identity more
    than gaze.
    """
    offset_y_mm = -0.5 if anchor == ANCHOR_PUPIL else -1.0
    patch = PatchConfig(anchor, width, height, pixel_size_mm, offset_y_mm, 288, sample_radius_mm)
    boosting = BoostingConfig(
        192, depth=6, learning_rate=0.12, gate_count=3, gate_depth=4, ridge=40_000, robustness=1.5
    )
    return StageConfig(patch, boosting)


def _reduce_capacity(stage: StageConfig) -> StageConfig:
    """Reduce the tree and sample point counts: a late stage has small residuals to fit."""
    boosting = replace(stage.boosting, tree_count=96, learning_rate=0.16)
    return StageConfig(replace(stage.patch, sample_point_count=160), boosting)


def _create_gaze_stage(
    width: int, height: int, pixel_size_mm: float, offset_y_mm: float, sample_radius_mm: float
) -> StageConfig:
    """Configure a gaze-only stage. Its single output row allows four times as many gates."""
    boosting = BoostingConfig(
        64, depth=6, learning_rate=0.1, gate_count=12, gate_depth=4, ridge=20_000, robustness=1.5
    )
    patch = PatchConfig(
        ANCHOR_PUPIL, width, height, pixel_size_mm, offset_y_mm, 160, sample_radius_mm
    )
    return StageConfig(patch, boosting, gaze_only=True)


ANCHORED = TrainingConfig(
    face_stages=(
        _create_face_stage(2.4, 14),
        _create_face_stage(2.1, 8),
        _create_face_stage(1.8, 5),
    ),
    verification_stage=StageConfig(
        PatchConfig(ANCHOR_BOTH_EYES, 56, 28, 2.0, 5.0, 192, 8),
        BoostingConfig(192, depth=6, gate_depth=2, robustness=0, rows_per_tree=40_000),
    ),
    eye_stages=(
        _create_eye_stage(ANCHOR_PUPIL, 36, 20, 1.0, 3),
        _create_eye_stage(ANCHOR_EYE, 40, 20, 0.85, 2.5),
        _reduce_capacity(_create_eye_stage(ANCHOR_PUPIL, 32, 16, 0.8, 2)),
        _reduce_capacity(_create_eye_stage(ANCHOR_EYE, 36, 12, 0.8, 1.5)),
        _create_gaze_stage(20, 12, 1.2, -1.5, 3),
        _create_gaze_stage(24, 20, 0.65, -0.5, 1.5),
    ),
    depth_stages=(BoostingConfig(120, learning_rate=0.08, ridge=1000, robustness=2.0),),
    # The patch includes the causes of gaze errors: rims, brows and drooping eyelids.
    eye_quality_stage=StageConfig(
        PatchConfig(ANCHOR_EYE, 40, 24, 1.4, -2.0, 192, 6),
        BoostingConfig(192, depth=6, learning_rate=0.1, ridge=3000, rows_per_tree=40_000),
    ),
    encoder=None,
    voting_forest=VotingForestConfig(
        PatchConfig(ANCHOR_EYE, 40, 28, 1.0, -2.0, 64, 4),
        32,
        TreeConfig(8, 128, 60, True),
        anchored=True,
    ),
)

# The paper's eye images are 80x70 and its patches 16x16. The face stages only locate the eyes.
PAPER = replace(
    ANCHORED,
    eye_stages=(),
    depth_stages=(),
    voting_forest=VotingForestConfig(
        PatchConfig(ANCHOR_EYE, 80, 72, 0.6, 0.0, 256, 0),
        15,
        TreeConfig(18, 400, 20, True),
        anchored=False,
        patch_count=30,
        rows_per_tree=200_000,
    ),
)

# The encoder replaces the last eye stages and the quality stage, and reads the steep gazes.
# Trees that are fitted to those take narrow eyelids for a look down.
WITH_ENCODER = replace(
    ANCHORED,
    eye_stages=tuple(replace(stage, max_gaze_down_deg=35.0) for stage in ANCHORED.eye_stages[:4]),
    eye_quality_stage=None,
    encoder=EncoderConfig(),
    voting_forest=VotingForestConfig(
        PatchConfig(ANCHOR_EYE, 24, 12, 1.3, -1.0, 32, 4),
        16,
        TreeConfig(8, 128, 80, True),
        anchored=True,
        # The validation samples resemble the encoder's training data more than real images do.
        correction_gain=0.5,
    ),
)

PRESETS = {"anchored": ANCHORED, "encoder": WITH_ENCODER, "paper": PAPER}
