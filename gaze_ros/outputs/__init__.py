"""Results as CSV, bags, overlays, markers and point clouds."""
