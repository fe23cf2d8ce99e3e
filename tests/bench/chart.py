"""The large copies as an SVG bar chart. It has its own background, to suit light and dark pages."""

import math
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 770, 250, 700, 66, 24, 8
OURS, PEER, INK, GRID = "#0b62c4", "#a9b1ba", "#1f2328", "#e3e7eb"


def text(x, y, words, anchor="start", size=12):
    position = f'x="{x:.0f}" y="{y}" text-anchor="{anchor}" font-size="{size}"'
    return f"<text {position}>{escape(words)}</text>"


def box(x, y, width, height, color):
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{color}"/>'


def draw(speeds):
    """`speeds` maps each copy's name to its Speeds."""
    quarters = math.ceil(4 * max(1, *(max(s.ours, s.peer) / s.memcpy for s in speeds.values())))
    unit = 4 * (RIGHT - LEFT) / quarters
    bottom = TOP + ROW * len(speeds)
    height = bottom + 30
    title = "Speed as a fraction of memcpy's: large tensors, one thread"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}"',
        f'  font-family="sans-serif" fill="{INK}" role="img"><title>{title}</title>',
        box(0, 0, WIDTH, height, "#fff"),
        text(LEFT, 24, title, size=14),
        box(LEFT, 40, 20, BAR, OURS) + text(LEFT + 26, 48, "tensorbuf"),
        box(LEFT + 110, 40, 20, BAR, PEER) + text(LEFT + 136, 48, "the best peer"),
    ]
    for quarter in range(quarters + 1):
        x = LEFT + unit * quarter / 4
        color, label = (INK, "memcpy") if quarter == 4 else (GRID, f"{quarter / 4:g}")
        parts.append(box(x, TOP - 6, 1, bottom - TOP + 6, color))
        parts.append(text(x, bottom + 16, label, "middle"))
    for index, (name, s) in enumerate(speeds.items()):
        y, peer_width = TOP + ROW * index, unit * s.peer / s.memcpy
        parts.append(text(LEFT - 8, y + 12, name, "end"))
        parts.append(box(LEFT, y, unit * s.ours / s.memcpy, BAR, OURS))
        parts.append(box(LEFT, y + BAR + 1, peer_width, BAR, PEER))
        parts.append(text(LEFT + peer_width + 4, y + 2 * BAR + 2, s.peer_name, size=10))
    return "\n".join([*parts, "</svg>\n"])
