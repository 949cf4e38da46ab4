"""The explorer's window: opening it, and what the mouse and keys do."""

from dataclasses import replace
from functools import partial
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ..files import PathLike, replacing
from ..images.raster import SOFTWARE
from .screen import SIZE, Screen
from .state import HINT, Explorer

DRAG = 4  # pixels that the pointer may move in a click
ALIASES = {
    "ctrl+z": "z",
    "cmd+z": "z",
    "ctrl+y": "y",
    "ctrl+Z": "y",
    "cmd+Z": "y",
    "kp_enter": "enter",
}


class Controls:
    """Turns a canvas's events into changes of the explorer."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.explorer, canvas = screen, screen.explorer, screen.figure.canvas
        self._held: Any = None  # the axes in which the button went down
        self._last, self._dragged = (0.0, 0.0), False
        for name, handler in {
            "button_press_event": self._press,
            "button_release_event": self._release,
            "motion_notify_event": self._move,
            "scroll_event": self._scroll,
            "key_press_event": self._key,
        }.items():
            # The canvas holds a partial strongly, which keeps all this alive with the figure.
            canvas.mpl_connect(name, partial(self._handle, handler))  # type: ignore[call-overload]
        self._timer = canvas.new_timer(50)
        self._timer.add_callback(self._poll)
        canvas.mpl_connect("close_event", lambda _: self._timer.stop())

    def _handle(self, handler: Any, event: Any) -> None:
        explorer, before = self.explorer, self._state()
        explorer.attempt(lambda: handler(event))
        if explorer.is_busy:
            self._timer.start()
        if event.name != "motion_notify_event" or self._state() != before:
            self.screen.refresh()

    def _state(self) -> tuple:
        return self.explorer.current, self.explorer.hovered, self.screen.frames.view

    def _poll(self) -> None:
        if self.explorer.poll():
            self._timer.stop()
            self.screen.refresh()

    def _axes_at(self, event: Any) -> Any:
        screen = self.screen
        areas = screen.image, screen.palette.ax, screen.curve.ax, screen.slider.ax
        return next((ax for ax in areas if ax.bbox.padded(8).contains(event.x, event.y)), None)

    def _label_at(self, event: Any) -> int | None:
        screen, ax = self.screen, self._axes_at(event)
        if ax is screen.image:
            return screen.frames.label_at(*screen.in_pane(event.x, event.y))
        if ax is screen.palette.ax:
            return screen.palette.outline.label_at((ax.bbox.y1 - event.y) / ax.bbox.height)
        return None

    def _calm(self) -> None:
        if not self.explorer.is_busy:
            self.explorer.message = HINT

    def _press(self, event: Any) -> None:
        self._calm()
        self._held, self._last, self._dragged = self._axes_at(event), (event.x, event.y), False
        for button in self.screen.buttons:
            if button.text.get_window_extent().padded(7).contains(event.x, event.y):
                self._held = None
                button.action()
        self._slide(event)

    def _slide(self, event: Any) -> None:
        for panel in (self.screen.slider, self.screen.curve):
            if self._held is panel.ax:
                self.explorer.set_n(panel.n_at(event.x))

    def _move(self, event: Any) -> None:
        dx, dy = event.x - self._last[0], self._last[1] - event.y
        if self._held is None:
            self.explorer.hovered = self._label_at(event)
            if self.explorer.hovered is not None:
                self._calm()
        elif self._held is self.screen.image and (self._dragged or abs(dx) + abs(dy) > DRAG):
            self._last, self._dragged, self.explorer.hovered = (event.x, event.y), True, None
            self.screen.frames.view = self.screen.frames.view.panned(dx, dy)
        self._slide(event)

    def _release(self, event: Any) -> None:
        if self._held in (self.screen.image, self.screen.palette.ax) and not self._dragged:
            self.explorer.select(self._label_at(event), add=bool(event.modifiers))
        self._held = None

    def _scroll(self, event: Any) -> None:
        screen = self.screen
        if self._axes_at(event) is screen.image:
            self.explorer.hovered = None
            screen.frames.view = screen.frames.view.zoomed(
                2 ** (event.step / 2), *screen.in_pane(event.x, event.y)
            )

    def _key(self, event: Any) -> None:
        screen, explorer, n = self.screen, self.explorer, self.explorer.current.n
        key, typed = ALIASES.get(event.key, event.key or ""), screen.typed
        if key in ("shift", "control", "alt"):
            return
        self._calm()
        steps = {"right": n + 1, "left": n - 1, "up": 2 * n, "down": n // 2}
        screen.typed = (
            (typed + key)[:10] if key.isdecimal() else typed[:-1] if key == "backspace" else ""
        )
        if key == "enter" and typed:
            explorer.set_n(int(typed))
        elif key in steps:
            explorer.set_n(steps[key])
        elif key == "escape":
            explorer.selected, explorer.hovered = [], None
        elif key in ("home", "h"):
            screen.frames.view = replace(screen.frames.view, centre=None)
        for button in screen.buttons:
            if button.key == key:
                if key in "coefb":  # a view is for looking at the whole
                    explorer.hovered = None
                button.action()


def show(explorer: Explorer) -> None:
    """Open the window. In a script this waits until it is closed."""
    import matplotlib.pyplot as plt

    with matplotlib.rc_context({"toolbar": "none"}):
        figure = plt.figure(figsize=SIZE, dpi=100)
    manager: Any = figure.canvas.manager
    manager.set_window_title(f"wardseg: {explorer.name}")
    figure.canvas.mpl_disconnect(manager.key_press_handler_id)  # matplotlib's own shortcuts
    Controls(Screen(figure, explorer))
    plt.show()


def offscreen(explorer: Explorer) -> Screen:
    """The same screen on a canvas in memory."""
    return Screen(FigureCanvasAgg(Figure(SIZE, 100)).figure, explorer)


def save_shot(path: PathLike, explorer: Explorer) -> None:
    figure = offscreen(explorer).figure
    with replacing(path) as draft, matplotlib.rc_context({"savefig.bbox": None}):
        figure.savefig(
            draft,
            format="png",
            dpi=100,
            facecolor=figure.get_facecolor(),
            metadata={"Software": SOFTWARE},
        )
