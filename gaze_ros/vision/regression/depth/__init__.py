"""The depth of one face: its grid, its alignment, and the stage that uses it."""
