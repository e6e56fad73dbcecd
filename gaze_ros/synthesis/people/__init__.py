"""Random people: head shape, skin, eyes, glasses and pose."""
