"""Face detectors, their scheduling and the verification of detections."""
