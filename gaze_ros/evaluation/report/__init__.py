"""The evaluation directory: HTML report, plots and tables."""
