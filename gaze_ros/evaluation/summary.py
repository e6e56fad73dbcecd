"""Console text for evaluation metrics."""

from __future__ import annotations

from gaze_ros.evaluation.scoring.metrics import Metrics


def format_with_interval(angle_deg: float, interval: list[float] | None) -> str:
    """Format an angle with its 95% confidence interval [lower, upper], if there is one."""
    return f"{angle_deg:.2f}°" + (
        f" (95% interval {interval[0]:.2f} to {interval[1]:.2f})" if interval else ""
    )


def format_summary(metrics: Metrics) -> str:
    """Return a one-line summary of `metrics`."""
    parts = [f"{metrics['coverage']:.1%} of {metrics['samples']} samples have a result"]
    if (mean := metrics["mean_error_deg"]) is not None:
        parts.insert(0, f"Mean error {format_with_interval(mean, metrics['mean_error_ci_deg'])}")
    elif metrics["pupils_within"]:
        fractions = (
            f"{limit}: {fraction:.1%}" for limit, fraction in metrics["pupils_within"].items()
        )
        parts.append(f"both pupils within {', '.join(fractions)}")
    elif metrics["head_error_deg"] is not None:
        parts.append(f"head direction error {metrics['head_error_deg']:.2f}°")
    if (dropped_count := metrics["timing"].get("dropped_frames")) is not None:
        parts.append(f"{dropped_count} of {metrics['frames']} frames were dropped")
    return "; ".join(parts)
