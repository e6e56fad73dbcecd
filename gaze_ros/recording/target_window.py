"""A full-screen window that shows one target, or a line of text."""

from __future__ import annotations

from gaze_ros.errors import InputError

_BACKGROUND_COLOR = "#b4b4b4"
_RADIUS_FRACTION = 0.03
"""The radius of a target's ring, as a fraction of the window height."""


class TargetWindow:
    """A Tk window; construction raises `InputError` without Tk or a display."""

    def __init__(self) -> None:
        try:
            import tkinter
        except ImportError as error:
            raise InputError("showing targets needs Tk: apt install python3-tk") from error
        try:
            root = tkinter.Tk()
        except tkinter.TclError as error:
            raise InputError(f"showing targets needs a display: {error}") from error
        self._root = root
        self.dismissed = False
        """Whether the user has pressed Escape or closed the window."""
        root.title("gaze_ros")
        root.geometry(f"{root.winfo_screenwidth()}x{root.winfo_screenheight()}+0+0")
        root.attributes("-fullscreen", True)
        root.bind("<Escape>", self._dismiss)
        root.protocol("WM_DELETE_WINDOW", self._dismiss)
        self._canvas = tkinter.Canvas(
            root, bg=_BACKGROUND_COLOR, highlightthickness=0, cursor="none"
        )
        self._canvas.pack(fill="both", expand=True)
        root.update()
        root.focus_force()

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        return self._canvas.winfo_width(), self._canvas.winfo_height()

    def show(
        self, text: str = "", position: tuple[float, float] | None = None, ring_scale: float = 1
    ) -> None:
        """Draw `text` and, unless `position` is None, a target.

        `position` is (x, y) from the top left, as fractions of the window size. `ring_scale`
        multiplies the radius of the target's ring.
        """
        canvas = self._canvas
        width, height = self.size
        canvas.delete("all")
        font = ("sans", -height // 24)
        canvas.create_text(width / 2, height / 2, text=text, font=font, justify="center")
        if position:
            x = position[0] * width
            y = position[1] * height
            for scale, color in ((ring_scale, "white"), (0.15, "black")):
                radius = scale * _RADIUS_FRACTION * height
                canvas.create_oval(x - radius, y - radius, x + radius, y + radius, fill=color)
        self._root.update()

    def close(self) -> None:
        """Destroy the window."""
        self._root.destroy()

    def _dismiss(self, *_: object) -> None:
        self.dismissed = True
