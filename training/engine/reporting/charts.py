"""Line charts as SVG files with no script and no outside reference."""

from collections.abc import Mapping, Sequence
from typing import Any

import pygal
from pygal.style import Style

from dfi.keypoints.points import NAMES
from training.engine.evaluation import keypoints, studies
from training.engine.evaluation.keypoints import Summary
from training.engine.reporting import tables

Series = Mapping[str, Sequence[tuple[float, float | None]]]
POINT_TITLES = [
    *(f"P{n} {name.replace('_', ' ')}" for n, name in enumerate(NAMES, 1)),
    "All 14 points",
]
_STYLE = Style(
    background="#ffffff",
    plot_background="#ffffff",
    foreground="#52636c",
    foreground_strong="#14232b",
    foreground_subtle="#b5c3ca",
    guide_stroke_color="#d9e1e5",
    major_guide_stroke_color="#b5c3ca",
    opacity="1",
    stroke_opacity="1",
    stroke_width="2.5",
    colors=("#08697c", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"),
    font_family="system-ui, sans-serif",
    title_font_size=15,
    label_font_size=13,
    major_label_font_size=13,
    legend_font_size=13,
)


def lines(
    title: str, x_title: str, y_title: str, series: Series, *, percent: bool = False
) -> bytes:
    known = {name: [(x, y) for x, y in values if y is not None] for name, values in series.items()}
    chart = pygal.XY(
        title=title,
        x_title=x_title,
        y_title=y_title,
        width=520,
        height=320 + 18 * len(series),
        style=_STYLE,
        js=[],
        show_dots=max(map(len, known.values()), default=0) < 4,
        show_x_guides=False,
        legend_at_bottom=True,
        legend_at_bottom_columns=1,
        truncate_legend=64,
        max_scale=7,
        no_data_text="",
        range=(0, 100) if percent else None,
        value_formatter=lambda value: f"{value:g}",
        x_value_formatter=lambda value: f"{value:g}",
    )
    chart.add_xml_filter(_without_scripts)
    for name, values in known.items():
        chart.add("".join(filter(str.isprintable, name)), values)
    return bytes(chart.render())


def _without_scripts(root: Any) -> Any:
    for parent in list(root.iter()):
        for child in [child for child in parent if child.tag == "script"]:
            parent.remove(child)
    return root


def accuracy(summaries: Mapping[str, Summary], point: int) -> bytes:
    """The paper's figure 5, for one point or (14) for all."""
    series = {
        name: list(zip(keypoints.CURVE.tolist(), s["curves"][point], strict=True))
        for name, s in summaries.items()
    }
    return lines(
        POINT_TITLES[point],
        "Distance d (pixels, at an eye span of 100)",
        "Within d (%)",
        series,
        percent=True,
    )


def _main_groups(study: Summary) -> dict[str, Summary]:
    return {
        tables.group_name(group): group
        for group in study["groups"]
        if studies.is_main(group["background"], group["disguise"])
    }


def ranks(study: Summary, method: str) -> bytes:
    series = {
        name: list(enumerate(group[method]["ranks"], 1))
        for name, group in _main_groups(study).items()
    }
    return lines(f"Rank-k: {method}", "k", "Among the first k (%)", series, percent=True)


def trade_off(study: Summary) -> bytes:
    def percentages(group: Summary) -> list[tuple[float, float]]:
        each = 100 / group["appearance"]["probes"]
        return [(each * false, each * missed) for false, missed in group["curve"]]

    series = {name: percentages(group) for name, group in _main_groups(study).items()}
    return lines(
        "Misses against false matches", "Strangers named (%)", "Missed (%)", series, percent=True
    )
