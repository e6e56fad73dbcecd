"""The numbers behind the paper's figures 4a to 4d, 5 and 6, and its table 1."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.evaluation.paper.ablation import FULL_MODEL, RGB_ONLY, TREES, Variant, run_participant
from gaze_ros.evaluation.paper.protocol import SCENARIOS, WIDE, get_scene_renderer
from gaze_ros.evaluation.scoring.metrics import Metrics, summarize_by_label, summarize_rows
from gaze_ros.evaluation.scoring.sample_errors import Scores, pool_scores
from gaze_ros.parallel import Workers

_DOWNWARD_PITCH_DEG = -20
_FRONTAL_YAW_DEG = 5


class Experiments:
    """The scores of every model and ablation, all on the same rendered images."""

    def __init__(
        self,
        assets_directory: Path,
        models: dict[str, Path | None],
        participant_count: int,
        images_per_scenario: int,
        workers: Workers,
    ) -> None:
        get_scene_renderer(
            assets_directory
        )  # Missing assets are reported here, and not from a worker.
        scenarios = [*SCENARIOS, WIDE] * images_per_scenario
        tasks = [(assets_directory, index, scenarios, models) for index in range(participant_count)]
        participant_scores = dict(
            tqdm(workers.map(run_participant, tasks), total=participant_count, unit=" people")
        )
        self._scores = {
            key: pool_scores(
                [participant_scores[index][key] for index in range(participant_count)],
                [""] * participant_count,
            )
            for key in participant_scores[0]
        }
        self._is_wide = np.tile([scenario == WIDE for scenario in scenarios], participant_count)
        self._is_moving = (
            np.tile([scenario.moving for scenario in scenarios], participant_count) & ~self._is_wide
        )
        self._is_fixed = ~self._is_moving & ~self._is_wide
        self._is_near = np.tile(
            [scenario.distance < 2 for scenario in scenarios], participant_count
        )

    def get_direction_scores(self, model: str) -> Scores:
        """Return the unablated scores of `model`, for the error map of figure 6."""
        return self._scores[model, FULL_MODEL]

    def compute_figures(self, model: str) -> Metrics:
        """Return the metrics of `model`, keyed by the paper's figure or table number."""
        full_scores = self._scores[model, FULL_MODEL]
        is_standard = ~self._is_wide
        head_masks = {"fixed head": self._is_fixed, "moving head": self._is_moving}
        distance_masks = {
            "1.5 m": self._is_fixed & self._is_near,
            "2 m": self._is_fixed & ~self._is_near,
        }
        depth_variants: dict[str, Variant] = {"with depth": FULL_MODEL, "colour alone": RGB_ONLY}
        yaw, pitch = full_scores.rows["true_angles"].T
        is_downward = pitch < _DOWNWARD_PITCH_DEG
        is_frontal = np.abs(yaw) <= _FRONTAL_YAW_DEG
        region_masks = {
            "pitch below -20°": is_downward,
            "yaw within 5°": ~is_downward & is_frontal,
            "elsewhere": ~is_downward & ~is_frontal,
        }
        person_summaries = summarize_by_label(
            replace(full_scores, rows=full_scores.rows[is_standard]), "person"
        )
        ranked = sorted(person_summaries, key=lambda person: person["mean_error_deg"] or np.inf)
        sweeps: dict[str, Metrics] = {"4c": {}, "4d": {}}
        for (name, (parameter, count)), scores in self._scores.items():
            if name == model and count:
                figure = "4c" if parameter == TREES else "4d"
                sweeps[figure][f"{parameter}: {count}"] = {
                    "count": count,
                    **summarize_rows(scores, is_standard),
                }
        return {
            "4a": {name: summarize_rows(full_scores, mask) for name, mask in head_masks.items()},
            "4b": {
                name: summarize_rows(full_scores, mask) for name, mask in distance_masks.items()
            },
            **sweeps,
            "5": {
                f"{head}, {name}": summarize_rows(self._scores[model, variant], mask)
                for head, mask in head_masks.items()
                for name, variant in depth_variants.items()
            },
            "6": {name: summarize_rows(full_scores, mask) for name, mask in region_masks.items()},
            "table 1": {
                "all": summarize_rows(full_scores, is_standard),
                "best": ranked[0],
                "worst": ranked[-1],
            },
            "people": {
                head: summarize_by_label(
                    replace(full_scores, rows=full_scores.rows[mask]), "person"
                )
                for head, mask in head_masks.items()
            },
        }
