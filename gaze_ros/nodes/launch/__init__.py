"""Actions and helpers for the launch files."""
