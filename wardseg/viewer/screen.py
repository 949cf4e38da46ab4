"""The explorer on a matplotlib figure: its layout, and redrawing only what changes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation
from numpy.typing import NDArray

from .artists import ACCENT, BACKGROUND, MUTED, PANEL, TEXT, Figures, Pixels
from .frames import Frames
from .panels import CurvePanel, PalettePanel, SliderPanel
from .state import EXPORTS, HINT, MODES, Explorer, quality

SIZE, SMALLEST = (12.8, 8.0), (11.8, 7.0)  # inches
LEAST_DPI = 30
MARGIN, SIDE, GAP = 0.2, 3.5, 4  # inches, inches, pixels between the two panes
MODE_KEYS = dict(zip(MODES, "coefb", strict=True))


class Button(NamedTuple):
    text: Text
    key: str | None
    action: Callable[[], object]
    is_on: Callable[[], bool]


class Screen:
    """Draws an explorer. What a new N leaves alone is drawn once, and kept as a background."""

    def __init__(self, figure: Figure, explorer: Explorer) -> None:
        self.figure, self.explorer, self.frames = figure, explorer, Frames(explorer)
        self.typed = ""  # digits of an N that is being typed
        self._dpi = figure.dpi / figure.canvas.device_pixel_ratio
        figure.set(facecolor=BACKGROUND, layout_engine="none")
        self.image, palette, curve, slider, self._overlay = (
            figure.add_axes((0, 0, 1, 1)) for _ in range(5)
        )
        self.image.set_axis_off()
        self._overlay.set_axis_off()
        self._overlay.set_navigate(False)
        self.palette, self.curve = PalettePanel(palette, explorer), CurvePanel(curve, explorer)
        self.slider = SliderPanel(slider, explorer)

        self._add_texts()
        self.buttons: list[Button] = []
        self._add_buttons()
        self._changing: list[Artist] = [
            self.image.add_artist(Pixels(self._picture)),
            *(
                artist
                for panel in (self.palette, self.curve, self.slider)
                for artist in panel.artists
            ),
            self._headline,
            self._status,
            *self._captions,
        ]
        self._can_blit = figure.canvas.supports_blit
        self._background: Any = None
        self._look: tuple = ()  # what the background shows of the buttons
        for artist in self._changing:
            artist.set_animated(self._can_blit)
        figure.canvas.mpl_connect("draw_event", self._on_draw)
        figure.canvas.mpl_connect("resize_event", lambda _: self._lay_out())
        self._lay_out()
        self._update()

    def refresh(self) -> None:
        """Show the explorer's present state."""
        self._update()
        canvas: Any = self.figure.canvas
        if self._background is None:
            canvas.draw_idle()
        else:
            canvas.restore_region(self._background)
            self._draw_changing()
            canvas.blit(self.figure.bbox)

    def in_pane(self, x: float, y: float) -> tuple[float, float]:
        """A point of the figure, from the top left of the image pane that it lies in."""
        return (x - round(self.image.bbox.x0)) % (
            self.frames.view.pane[0] + GAP
        ), self.image.bbox.y1 - y

    def _text(
        self, x: float, y: float, text: str = "", *, corner: tuple[int, int], **style: Any
    ) -> Text:
        """A text so many inches from a corner of the figure."""
        shift = ScaledTranslation(*corner, cast(Any, self.figure.transFigure))
        usual: dict[str, Any] = {
            "color": TEXT,
            "size": 9.5,
            "va": "center",
            "parse_math": False,
            "usetex": False,
        }
        return self._overlay.text(
            x, y, text, transform=self.figure.dpi_scale_trans + shift, **usual | style
        )

    def _add_texts(self) -> None:
        name, (height, width) = self.explorer.name, self.explorer.hierarchy.shape[:2]
        name = "".join(c if c.isprintable() else "?" for c in name)
        self._text(
            MARGIN,
            -0.27,
            f"{name if len(name) < 50 else name[:47] + '…'}",
            corner=(0, 1),
            size=13,
            weight="bold",
        )
        self._text(
            -SIDE - 0.2, -0.28, f"{width:,} x {height:,}", corner=(1, 1), color=MUTED, ha="right"
        )
        self._text(
            -SIDE + 0.1,
            3.0,
            "Error by N; circles are suggestions",
            corner=(1, 0),
            color=MUTED,
            size=9,
        )
        self._text(MARGIN, 0.71, "N", corner=(0, 0), color=MUTED, size=11)
        self._headline = Figures(11, TEXT)
        self._overlay.add_artist(self._headline)
        self._status = self._text(MARGIN, 0.2, corner=(0, 0), color=MUTED)
        plate = {
            "facecolor": BACKGROUND,
            "edgecolor": "none",
            "alpha": 0.85,
            "boxstyle": "round,pad=0.4",
        }
        self._captions = [
            self.image.text(
                x,
                0.985,
                "",
                transform=self.image.transAxes,
                va="top",
                color=TEXT,
                size=9.5,
                bbox=plate,
            )
            for x in (0.012, 0.514)
        ]

    def _add_buttons(self) -> None:
        explorer = self.explorer
        views = [
            (
                mode.capitalize(),
                key,
                partial(explorer.flip, mode),
                partial(lambda mode: explorer.mode == mode, mode),
            )
            for mode, key in MODE_KEYS.items()
        ]
        rival = ("k-means", "k", explorer.toggle_kmeans, lambda: explorer.rival is not None)
        x = self._add_row(MARGIN, -0.68, (0, 1), [*views, rival])
        self._band_buttons: list[Button] = []
        if explorer.leaves.values.shape[1] > 1 and explorer.display.ends is not None:
            count = len(self.buttons)
            self._add_row(
                x + 0.15,
                -0.68,
                (0, 1),
                [("R 000", None, partial(explorer.step_band, k, 1), bool) for k in range(3)],
            )
            self._band_buttons = self.buttons[count:]
        edits = [
            ("Split", "s", explorer.split),
            ("Merge", "m", explorer.merge),
            ("Refine", "r", explorer.refine),
            ("Undo", "z", explorer.undo),
            ("Redo", "y", explorer.redo),
        ]
        x = self._add_row(MARGIN, 1.2, (0, 0), [(*edit, bool) for edit in edits])
        self._text(x + 0.2, 1.18, "Export", corner=(0, 0), color=MUTED)
        self._add_row(
            x + 0.76,
            1.2,
            (0, 0),
            [(what.capitalize(), None, partial(explorer.export, what), bool) for what in EXPORTS],
        )

    def _add_row(self, x: float, y: float, corner: tuple[int, int], entries: list[tuple]) -> float:
        for label, key, action, is_on in entries:
            plate = {"facecolor": PANEL, "edgecolor": "none", "boxstyle": "round,pad=0.5"}
            text = self._text(
                x + 0.07,
                y,
                f"{label} [{key}]" if key else label,
                corner=corner,
                size=9,
                bbox=plate,
                va="center_baseline",
            )
            self.buttons.append(Button(text, key, action, is_on))
            x += text.get_window_extent().width / self.figure.dpi + 0.2
        return x

    def _lay_out(self) -> None:
        """The side panel and the bars keep their size, and the image takes the rest."""
        self._shrink_to_fit()
        width, height = np.maximum(self.figure.get_size_inches(), SMALLEST)
        side, unit = width - SIDE, Affine2D().scale(1 / width, 1 / height)

        def place(ax: Axes, left: float, bottom: float, right: float, top: float) -> None:
            ax.set_position(Bbox([[left, bottom], [right, top]]).transformed(unit))

        place(self.image, MARGIN, 1.5, side - 0.2, height - 0.95)
        place(self.palette.ax, side + 0.1, 3.25, width - MARGIN, height - 0.95)
        place(self.curve.ax, side + 0.5, 1.3, width - MARGIN, 2.85)
        place(self.slider.ax, 1.55, 0.57, width - 0.45, 0.87)
        self._overlay.set(xlim=(0, width), ylim=(0, height))
        self._background = None
        self._update_headline()

    def _shrink_to_fit(self) -> None:
        """In a small window everything is drawn smaller, so that nothing overlaps."""
        figure = self.figure
        usual = self._dpi * figure.canvas.device_pixel_ratio
        pixels = np.rint(figure.bbox.size)
        dpi = max(min(usual, *(pixels // SMALLEST)), LEAST_DPI)
        if dpi != figure.dpi:
            figure.set_size_inches(tuple((pixels + 1e-6) / dpi), forward=False)
            figure.dpi = dpi

    def _update(self) -> None:
        explorer = self.explorer
        for panel in (self.palette, self.curve, self.slider):
            panel.update()
        self._update_headline()
        about = explorer.picked[-1] if explorer.picked and explorer.message == HINT else None
        self._status.set(text=explorer.message if about is None else explorer.describe(about))
        captions = (
            [f"wardseg   {quality(explorer.current)}", f"k-means   {quality(explorer.rival)}"]
            if explorer.rival
            else ["", ""]
        )
        if explorer.mode == "error" and not explorer.rival:
            captions[0] = (
                "Difference from the original: black is none, pale is three times the usual"
            )
        for caption, text in zip(self._captions, captions, strict=True):
            caption.set_text(text)
        look = (*(button.is_on() for button in self.buttons), explorer.display.bands)
        if look != self._look:
            self._look, self._background = look, None
            for button in self.buttons:
                button.text.set(
                    color=BACKGROUND if button.is_on() else TEXT,
                    backgroundcolor=ACCENT if button.is_on() else PANEL,
                )
            for button, letter, band in zip(
                self._band_buttons, "RGB", explorer.display.bands, strict=False
            ):
                button.text.set_text(f"{letter} {band}")

    def _update_headline(self) -> None:
        right, top = self._overlay.get_xlim()[1] - MARGIN, self._overlay.get_ylim()[1]
        result = self.explorer.current
        self._headline.texts = [
            (1.3, 0.72, f"{self.typed}_" if self.typed else f"{result.n:,}"),
            (right, top - 0.28, self.explorer.headline()),
            (right, top - 0.62, quality(result)),
        ]

    def _picture(self, width: int, height: int) -> NDArray[np.uint8]:
        rival = self.explorer.rival
        self.frames.view = replace(
            self.frames.view, pane=(max((width - GAP) // 2, 1) if rival else width, height)
        )
        frame = self.frames.frame(self.explorer.current)
        return (
            np.hstack([frame, np.zeros((height, GAP, 4), np.uint8), self.frames.frame(rival)])
            if rival
            else frame
        )

    def _on_draw(self, _: object) -> None:
        canvas: Any = self.figure.canvas
        if self._can_blit and not canvas.is_saving():
            self._background = canvas.copy_from_bbox(self.figure.bbox)
            self._draw_changing()

    def _draw_changing(self) -> None:
        for artist in self._changing:
            self.figure.draw_artist(artist)
