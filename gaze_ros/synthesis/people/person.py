"""Random people, sampled from the head model and the London subjects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gaze_ros.synthesis.people.eyes import Eyes, sample_eyes
from gaze_ros.synthesis.people.glasses import Glasses, sample_glasses
from gaze_ros.synthesis.people.head_model import SELLION, HeadModel, load_head_model
from gaze_ros.synthesis.people.london_subjects import (
    Subject,
    blend_subjects,
    compute_mean_subject,
    fit_subjects,
    get_ancestry_group,
    list_photographs,
)
from gaze_ros.synthesis.people.skin_textures import Skin, sample_procedural_skin
from gaze_ros.synthesis.people.strands import Lashes, Strands, sample_fringe, sample_lashes
from gaze_ros.type_aliases import FloatArray

_PHOTOGRAPH_PROBABILITY = 0.88
_GLASSES_PROBABILITY = 0.5
_FRINGE_PROBABILITY = 0.25


@dataclass(frozen=True)
class Person:
    """A person's (vertices, 3) shape in the head frame, and their appearance."""

    shape: FloatArray
    skin: Skin
    skin_color: FloatArray
    hair_color: FloatArray
    shirt_color: FloatArray
    eyes: Eyes
    upper_lashes: Lashes
    lower_lashes: Lashes
    eyeliner_opacity: float
    """Opacity of the eyeliner on the upper eyelid, from 0 to 1."""
    lid_brightness: float
    """The brightness of a lowered lid, relative to the cheek."""
    crease_attenuation: float
    """Attenuation of the eyelid crease, from 0 to 1."""
    lid_gains: FloatArray
    """Gains from eye rotation to eyelid motion: up, down, lower eyelid down, and sideways."""
    fringe: Strands | None
    glasses: Glasses | None


@dataclass(frozen=True)
class Population:
    """A distribution of people."""

    head: HeadModel
    groups: list[list[Subject]]
    """The subjects, grouped by ancestry."""

    def sample_person(
        self, rng: np.random.Generator, glasses: bool | None = None, subject: Subject | None = None
    ) -> Person:
        """Return a random person, with the face of `subject` if it is given.

        If `glasses` is None, whether they wear glasses is random too.
        """
        head = self.head
        hair_color = np.array([0.55, 0.75, 1.0]) * (0.05 + 0.5 * rng.random() ** 3)
        identity = rng.normal(size=len(head.identity)).astype(np.float32)
        variation: FloatArray = np.tensordot(identity, head.identity, 1)
        if subject is None and self.groups and rng.random() < _PHOTOGRAPH_PROBABILITY:
            subject = self._sample_blended_subject(rng)
        if subject:
            shape = subject.shape + variation * np.array([0.35, 0.35, 0.9], np.float32)
            skin = subject.skin
            iris_radius = subject.iris_radius + rng.normal(0.1, 0.15)
        else:
            shape = head.neutral + 0.9 * variation
            for side in "RL":
                shape += 0.25 * head.expressions[f"eyeWide_{side}"]
            skin = sample_procedural_skin(head, hair_color, rng)
            iris_radius = rng.normal(6.1, 0.3)
        shape = (shape - shape[head.landmarks[SELLION]]) * np.float32(rng.normal(1.0, 0.02))
        cheeks = np.abs(np.abs(head.neutral[:, :2]) - (32, 25)).max(axis=1) < 10
        skin_color = skin.compute_median_color(np.flatnonzero(cheeks & (head.neutral[:, 2] < 25)))
        lash_strength = rng.uniform(0.3, 1.3) if skin.is_photograph else rng.uniform(0.8, 1.8)
        if glasses is None:
            glasses = rng.random() < _GLASSES_PROBABILITY
        return Person(
            shape=shape,
            skin=skin,
            skin_color=skin_color,
            hair_color=hair_color,
            shirt_color=rng.uniform(0.1, 0.7, 3),
            eyes=sample_eyes(float(np.clip(iris_radius, 5.3, 7.0)), skin_color, rng),
            upper_lashes=sample_lashes(True, lash_strength, rng),
            lower_lashes=sample_lashes(False, lash_strength, rng),
            eyeliner_opacity=rng.uniform(0.3, 0.9)
            if not skin.is_photograph or rng.random() < 0.2
            else 0.0,
            lid_brightness=rng.uniform(0.65, 1.0),
            crease_attenuation=rng.uniform(0.3, 0.9) if rng.random() < 0.15 else 0.0,
            lid_gains=rng.uniform([0.7, 0.8, 0.1, 0.2], [1.15, 1.2, 0.9, 1.0]),
            fringe=sample_fringe(hair_color, rng) if rng.random() < _FRINGE_PROBABILITY else None,
            glasses=sample_glasses(shape[-2:], rng) if glasses else None,
        )

    @cached_property
    def _group_means(self) -> list[Subject]:
        return [compute_mean_subject(group) for group in self.groups]

    def _sample_blended_subject(self, rng: np.random.Generator) -> Subject:
        """Return a random blend with the variance of real subjects, oversampling small groups."""
        group_weights = np.array([len(group) for group in self.groups]) ** 0.4
        primary_group, secondary_group = rng.choice(
            len(group_weights), 2, p=group_weights / group_weights.sum()
        )
        weights = np.r_[1.0, rng.normal(0, rng.uniform(0.1, 0.8), 2)]
        weights *= rng.uniform(0.95, 1.2) / np.linalg.norm(weights)
        subjects = [
            self.groups[i][rng.integers(len(self.groups[i]))]
            for i in (primary_group, primary_group, secondary_group)
        ]
        means = [self._group_means[primary_group], self._group_means[secondary_group]]
        return blend_subjects([*subjects, *means], [*weights, 1 - weights[:2].sum(), -weights[2]])


def is_held_out(subject_index: int) -> bool:
    """Return whether `subject_index` is excluded from gaze training, as every eighth is."""
    return subject_index % 8 == 1


def load_population(directory: Path, held_out: bool, photographs: bool = True) -> Population:
    """Load the `held_out` or the training subjects from the asset `directory`.

    Without `photographs`, no subject's likeness is used, so the renders may be published.
    """
    head = load_head_model(directory)
    paths = list_photographs(directory) if photographs else []
    paths = [path for i, path in enumerate(paths) if is_held_out(i) == held_out]
    groups: dict[str, list[Subject]] = {}
    for path, subject in zip(paths, fit_subjects(paths, head), strict=True):
        groups.setdefault(get_ancestry_group(path), []).append(subject)
    return Population(head, list(groups.values()))
