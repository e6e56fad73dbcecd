"""The head stage: position, rotation and confidence of a whole head, from gray and depth."""
