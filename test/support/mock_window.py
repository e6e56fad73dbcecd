"""A replacement for TargetWindow that records the displayed position."""


class MockWindow:
    size, dismissed, position = (800, 600), False, None

    def show(self, text="", position=None, ring_scale=1):
        MockWindow.position = position

    def close(self):
        MockWindow.position = None
