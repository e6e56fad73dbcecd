"""Evaluation against ground truth: datasets, metrics and reports."""
