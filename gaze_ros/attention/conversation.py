"""The prior that two people who face each other are in conversation, and look at each other more.

Each pair has a latent variable: in conversation or not. Marginalizing it scales the weight of one
person's face as the other's target. The result is exact for two people, and pairwise for more.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gaze_ros.attention.probability import TARGET_PRIOR_ODDS
from gaze_ros.attention.sight import Sight
from gaze_ros.type_aliases import FloatArray

_PARTNER_PRIOR_ODDS = 0.6 / 0.4
"""In conversation, a person is assumed to look at the partner 60% of the time."""
_PARTNER_GAIN = _PARTNER_PRIOR_ODDS / TARGET_PRIOR_ODDS
_PAIR_NORMALIZATION = ((1 + TARGET_PRIOR_ODDS) / (1 + _PARTNER_PRIOR_ODDS)) ** 2
"""The ratio of the pair prior's normalizing constants, outside and in conversation."""
_MIN_DISTANCE_M = 1e-6


def apply_conversation_prior(probabilities: FloatArray, gaze_rays: Sequence[Sight]) -> FloatArray:
    """Return `probabilities` with more weight on each face that is directed at the viewer.

    `probabilities` is (N, targets), a row for each of the N `gaze_rays`, computed independently.
    Its last N + 1 columns are those people's faces, then no target.
    """
    face_columns = slice(-len(gaze_rays) - 1, -1)
    origins = np.array([gaze_ray.origin for gaze_ray in gaze_rays])
    directions = np.array([gaze_ray.axes[:, 2] for gaze_ray in gaze_rays])

    # All (N, N) arrays are indexed [viewer, partner].
    offsets = origins[:, None] - origins
    distances = np.sqrt((offsets**2).sum(axis=2)) + _MIN_DISTANCE_M
    # Even odds for a partner who faces the viewer, and zero from 90° away.
    prior_odds = np.maximum((offsets * directions).sum(axis=2) / distances, 0.0)
    partner_evidence = 1 + (_PARTNER_GAIN - 1) * probabilities[:, face_columns].T
    conversation_odds = prior_odds * partner_evidence * _PAIR_NORMALIZATION

    weights = probabilities.copy()
    weights[:, face_columns] *= (1 + _PARTNER_GAIN * conversation_odds) / (1 + conversation_odds)
    return weights / weights.sum(axis=1, keepdims=True)
