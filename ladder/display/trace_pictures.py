"""Pictures of a trace: threads over elements, a warp over sectors, a warp over banks."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.patches import Patch, Rectangle

from ladder.display import style
from ladder.display.style import Shown
from ladder.tracing.counts import (
    BANK_BYTES,
    BANKS,
    SECTOR_BYTES,
    WARP_SIZE,
    Instruction,
    Launch,
    Layout,
    Trace,
)

MOST_ELEMENTS = 2**16
MOST_LABELS = 40  # along each side of a picture
UNUSED = "#EEEEEE"


def draw_threads(
    trace: Trace,
    tensor: str = "result",
    access: str = "store",
    by: str = "block",
    launch: int = -1,
) -> Shown:
    """Which thread touched each element of an argument or result.

    The colour shows its "block", "warp" or "thread"; the number is its place in its block.
    """
    if tensor not in trace.tensors:
        raise LookupError(f"no tensor is named {tensor!r}; there are {', '.join(trace.tensors)}")
    if by not in ("block", "warp", "thread"):
        raise ValueError(f"by must be 'block', 'warp' or 'thread', not {by!r}")
    layout, chosen = trace.tensors[tensor], trace.launches[launch]
    first, several = _first_threads(chosen, layout, access)
    if (first < 0).all():
        raise LookupError(f"{chosen.kernel} makes no {access} in {tensor}")
    block, thread = np.divmod(first, math.prod(chosen.block))
    warps_per_block = -(-math.prod(chosen.block) // WARP_SIZE)
    group = {"block": block, "warp": block * warps_per_block + thread // WARP_SIZE, "thread": first}

    rows, columns = first.shape
    labelled = max(rows, columns) <= MOST_LABELS
    cell = min(0.42, 8.5 / columns, (8.5 if labelled else 4) / rows)
    width, height = max(6.5, cell * columns + 1), max(cell * rows, 0.3 if labelled else 2) + 1.5
    drawing, axes = style.figure(width, height)
    tints = [to_rgba(colour, 0.55) for colour in style.PALETTE]
    palette = ListedColormap(tints).with_extremes(bad=UNUSED)
    colours = np.ma.masked_where(first < 0, group[by] % len(tints))
    options = {"aspect": "equal" if labelled else "auto", "interpolation": "nearest"}
    axes.imshow(colours, cmap=palette, vmin=0, vmax=len(tints) - 1, **options)
    if labelled:
        for row, column in np.argwhere(first >= 0):
            label = f"{thread[row, column]}{'+' * int(several[row, column])}"
            axes.text(column, row, label, ha="center", va="center", fontsize=min(9, cell * 27))
        _rule_cells(axes, rows, columns)
    if spare := first.size - math.prod(layout.shape):  # the end of a vector's last row
        corner = (columns - spare - 0.5, rows - 1.5)
        axes.add_patch(Rectangle(corner, spare, 1, color=style.PAPER))
    axes.locator_params(integer=True, min_n_ticks=1)
    axes.set(xlabel="last index", ylabel="earlier indices" if len(layout.shape) > 2 else "row")
    if len(layout.shape) < 2:
        axes.set(xlabel="index", ylabel="")
        axes.yaxis.set_major_formatter(lambda row, _: f"{row * columns:.0f} +")

    groups = np.unique(group[by][first >= 0])
    key = [Patch(color=tints[n % len(tints)], label=f"{by} {n}") for n in groups[: len(tints)]]
    untouched = (first.ravel()[: math.prod(layout.shape)] < 0).any()
    key += [Patch(color=UNUSED, label="none")] * bool(untouched)
    notes = ["colours repeat"] * (len(groups) > len(tints))
    notes += ["numbers are threads within their block"] * labelled
    notes += ["+ marks several threads"] * bool(labelled and several.any())
    legend = {"frameon": False, "fontsize": 8, "title_fontsize": 8, "columnspacing": 1}
    drawing.legend(
        handles=key, loc="outside lower center", ncols=len(key), title="; ".join(notes), **legend
    )
    drawing.suptitle(f"{chosen.kernel}: {access}s in {tensor} {layout.shape}", fontsize=10)
    return style.picture(drawing, f"Which thread made the {access} of each element of {tensor}")


def draw_sectors(
    trace: Trace, line: int | str | None = None, access: str = "load", launch: int = 0
) -> Shown:
    """The costliest request to global memory: each lane's bytes, in the sectors that hold them.

    `line` is a line number or a piece of its code; by default the worst line is drawn.
    """
    instruction, request, lanes = _costliest(trace.launches[launch], line, access, shared=False)
    offsets, size = request["offset"].astype(np.int64), int(request["size"][0])
    sectors, which = np.unique(offsets // SECTOR_BYTES, return_inverse=True)
    skips = np.diff(sectors, prepend=sectors[0] - 1) > 1
    lefts = np.arange(len(sectors)) + 0.6 * np.cumsum(skips)
    scale = WARP_SIZE / max(lefts[-1] + 1, 4)  # so that lanes and sectors span the same width
    lefts, width = lefts * scale + (WARP_SIZE - (lefts[-1] + 1) * scale) / 2, scale

    drawing, axes = style.figure(8.5, 2.9)
    for left, sector, skip in zip(lefts, sectors, skips, strict=True):
        axes.add_patch(Rectangle((left, 0), width, 0.6, facecolor=UNUSED))
        axes.add_patch(Rectangle((left, 0), width, 0.6, fill=False, ec=style.INK, zorder=3))
        slant = {"rotation": 90 if len(sectors) > 12 else 0, "fontsize": 7}
        axes.text(left + width / 2, -0.08, sector * SECTOR_BYTES, ha="center", va="top", **slant)
        if skip:
            axes.text(left - 0.3 * width, 0.3, "…", ha="center", va="center", fontsize=6)
    for lane in range(WARP_SIZE):
        colour = style.INK if lane in lanes else "#BBBBBB"
        axes.text(lane + 0.5, 2.05, lane, ha="center", fontsize=7, color=colour)
    byte = width / SECTOR_BYTES
    for lane, left in zip(lanes, lefts[which] + offsets % SECTOR_BYTES * byte, strict=True):
        axes.add_patch(Rectangle((left, 0), size * byte, 0.6, color=style.BLUE, linewidth=0))
        axes.plot([lane + 0.5, left + size * byte / 2], [2, 0.6], color=style.SKY, linewidth=0.8)
    axes.set(xlim=(-0.2, WARP_SIZE + 0.2), ylim=(-0.6, 2.3), xticks=[])
    axes.set_yticks([0.3, 2.1], ["sectors", "lanes"])
    axes.set_xlabel("byte at which each 32-byte sector starts; blue bytes are wanted", fontsize=9)
    axes.spines[:].set_visible(False)
    axes.tick_params(left=False)
    summary = f"{len(sectors)} sector{'s' * (len(sectors) > 1)}"
    summary = f"One warp's {access} moves {summary} for {len(set(offsets)) * size} bytes"
    _title(drawing, summary, instruction)
    return style.picture(drawing, summary)


def draw_banks(
    trace: Trace, line: int | str | None = None, access: str = "load", launch: int = 0
) -> Shown:
    """The costliest request to shared memory: which lane each bank serves in each pass."""
    instruction, request, lanes = _costliest(trace.launches[launch], line, access, shared=True)
    width = max(int(request["size"][0]), BANK_BYTES)
    span = width // BANK_BYTES  # banks for each lane; wide accesses go by half or quarter warps
    words, parts = request["offset"].astype(np.int64) // width, lanes // (WARP_SIZE // span)
    cells, passes = [], 0
    for part in np.unique(parts):
        queue = [0] * BANKS
        for word in dict.fromkeys(words[parts == part]):
            bank = word * span % BANKS
            served = lanes[(parts == part) & (words == word)]
            cells.append((passes + queue[bank], bank, served, queue[bank] > 0))
            queue[bank] += 1
        passes += max(queue)

    drawing, axes = style.figure(8.5, 1.6 + passes * (0.3 if passes <= 8 else 0.15))
    axes.set_facecolor(UNUSED)
    for row, bank, served, waited in cells:
        tint = to_rgba(style.ORANGE if waited else style.SKY)
        axes.add_patch(Rectangle((bank - 0.5, row + 0.5), span, 1, facecolor=tint, ec=style.PAPER))
        label = f"{served[0]}{'+' * (len(served) > 1)}"
        axes.text(bank + (span - 1) / 2, row + 1, label, ha="center", va="center", fontsize=7)
    axes.set(xlim=(-0.5, BANKS - 0.5), ylim=(passes + 0.5, 0.5), xticks=range(BANKS))
    axes.set(ylabel="pass", yticks=range(1, passes + 1, 1 if passes <= 8 else 4))
    note = "numbers are lanes; + is a word that several share; orange lanes had to wait"
    axes.set_xlabel(f"bank ({note})", fontsize=9)
    axes.tick_params(labelsize=7)
    conflicts = int(request["cost"][0])
    summary = f"One warp's shared {access} takes {passes} pass{'es' * (passes > 1)}: "
    summary += f"{conflicts or 'no'} bank conflict{'s' * (conflicts != 1)}"
    _title(drawing, summary, instruction)
    return style.picture(drawing, summary)


def _first_threads(launch: Launch, layout: Layout, access: str) -> tuple[np.ndarray, np.ndarray]:
    """For the tensor as rows and columns: the lowest thread (or -1), and whether it had company."""
    count = math.prod(layout.shape)
    chosen = [i for i in launch.instructions if (i.sample["buffer"] == layout.buffer).any()]
    chosen = [i for i in chosen if i.access == access]
    if count > MOST_ELEMENTS or any(
        i.sample["request"][-1] + 1 < i.traffic.requests for i in chosen
    ):
        raise ValueError(
            f"too large to draw: trace an input with at most {MOST_ELEMENTS:,} elements, "
            "and as many accesses from any one instruction"
        )
    positions = np.full(layout.shape, layout.offset)
    for index, stride in zip(np.indices(layout.shape), layout.strides, strict=True):
        positions += index * stride
    elements, where = np.unique(positions.ravel(), return_inverse=True)
    lowest, highest = np.full(len(elements), 2**32), np.full(len(elements), -1)
    for instruction in chosen:
        sample = instruction.sample[instruction.sample["buffer"] == layout.buffer]
        for byte in range(0, sample["size"][0], layout.itemsize):  # a wide access covers several
            touched = (sample["offset"].astype(np.int64) + byte) // layout.itemsize
            inside = np.isin(touched, elements)
            found, threads = np.searchsorted(elements, touched[inside]), sample["thread"][inside]
            np.minimum.at(lowest, found, threads)
            np.maximum.at(highest, found, threads)
    columns = layout.shape[-1] if len(layout.shape) > 1 else min(count, WARP_SIZE)
    first = np.where(highest < 0, -1, lowest)[where]
    first = np.pad(first, (0, -count % columns), constant_values=-1).reshape(-1, columns)
    return first, np.pad((highest > lowest)[where], (0, -count % columns)).reshape(-1, columns)


def _costliest(
    launch: Launch, line: int | str | None, access: str, shared: bool
) -> tuple[Instruction, np.ndarray, np.ndarray]:
    """The instruction, the accesses of its costliest sampled request, and their lanes."""
    scope = launch if line is None else launch.line(line)
    chosen = [i for i in scope.instructions if i.shared == shared and i.access == access]
    if not chosen:
        where = launch.kernel if line is None else f"line {line!r}"
        raise LookupError(f"{where} makes no {access} in {'shared' if shared else 'global'} memory")
    instruction = max(chosen, key=lambda i: i.sample["cost"].max())
    sample = instruction.sample
    request = sample[sample["request"] == sample["request"][sample["cost"].argmax()]]
    return instruction, request, request["thread"] % math.prod(launch.block) % WARP_SIZE


def _rule_cells(axes: Any, rows: int, columns: int) -> None:
    axes.set_xticks(np.arange(columns) + 0.5, minor=True)
    axes.set_yticks(np.arange(rows) + 0.5, minor=True)
    axes.grid(which="minor", color=style.PAPER)
    axes.tick_params(which="minor", length=0)


def _title(drawing: Any, summary: str, instruction: Instruction) -> None:
    place = instruction.place
    code = f"\nline {place.line}:  {textwrap.shorten(place.code, 90)}" if place else ""
    drawing.suptitle(summary + code, fontsize=10, parse_math=False)
