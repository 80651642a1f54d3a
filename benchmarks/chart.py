"""Draw docs/images/speed.svg from the last run of `benchmarks.peers` at scale 1."""

import json
from html import escape
from pathlib import Path

from benchmarks.harness import DATA
from benchmarks.stores import PEERS, Injectlab, Mapped

LEFT, WIDTH, BAR = 230, 380, 13
COLOURS = {"fastest peer": "#9e9e9e", Injectlab.name: "#1976d2", Mapped.name: "#388e3c"}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{max(width, 1):.0f}" height="{BAR - 2}" fill="{colour}"/>'


def main() -> None:
    shapes, y = (
        [text(10, 18, "TPC-H at scale 1. Shorter is better; each group has its own scale.")],
        54,
    )
    for number, (name, colour) in enumerate(COLOURS.items()):
        shapes += [
            bar(LEFT + 130 * number, 28, BAR, colour),
            text(LEFT + 130 * number + 18, 38, name),
        ]
    for work, figures in json.loads((DATA / "peers-1.json").read_text()).items():
        figures["fastest peer"] = min(figures[peer.name] for peer in PEERS if peer.name in figures)
        shown = {name: figures[name] for name in COLOURS if name in figures}
        title, unit = work.removesuffix(", MB"), "MB" if work.endswith("MB") else "ms"
        shapes.append(text(LEFT - 10, y + BAR * len(shown) / 2 + 3, title, "end"))
        for name, figure in shown.items():
            width = WIDTH * figure / max(shown.values())
            label = f"{figure:,.{0 if figure >= 10 else 1}f} {unit}"
            shapes += [bar(LEFT, y, width, COLOURS[name]), text(LEFT + width + 5, y + 10, label)]
            y += BAR
        y += 10
    Path(__file__).parents[1].joinpath("docs/images/speed.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


if __name__ == "__main__":
    main()
