"""Results as tables, for pages, terminals, CSV files and reports alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dfi.keypoints.points import NAMES
from identification.files import tables
from training.engine.evaluation.keypoints import DISTANCES, Summary
from training.engine.evaluation.outcomes import share

Cell = str | int | float | None
WITHIN = [f"d = {d} (%)" for d in DISTANCES]
PAPER_FIVE_WAY = {
    "cap": (90, 83),
    "scarf": (77, 67),
    "cap+scarf": (69, 56),
    "sunglasses+cap+scarf": (55, 43),
    "all ten": (78.4, 62.6),
}
DHAMECHA = (
    "The paper compares its overall figures with 65.2% (simple) and 53.4% (complex) for "
    "Dhamecha et al. 2014. "
    "Those are quoted from its table 4; DFI does not run that method."
)


@dataclass(frozen=True)
class ResultTable:
    key: str
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""

    @property
    def text_rows(self) -> list[list[str]]:
        return [
            [_text(cell, column) for cell, column in zip(row, self.header, strict=True)]
            for row in self.rows
        ]

    def csv(self) -> str:
        return tables.write(
            [
                self.header,
                *([round(c, 3) if isinstance(c, float) else c for c in row] for row in self.rows),
            ]
        )

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.text_rows]
        body = "\n".join(
            f"| {' | '.join(cell.replace('|', '/') for cell in line)} |" for line in lines
        )
        return "\n\n".join(filter(None, [f"## {self.title}", self.note, body]))


def _text(cell: Cell, column: str) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}" if "NME" in column else f"{cell:.1f}"
    return "\N{EN DASH}" if cell is None else str(cell)


def figures_table(
    key: str, title: str, first: str, rows: Mapping[str, Summary], note: str = ""
) -> ResultTable:
    body: list[list[Cell]] = [
        [name, *f["within"], f["nme"], f["faces"], f["missed"]] for name, f in rows.items()
    ]
    return ResultTable(key, title, [first, *WITHIN, "NME", "Faces", "Missed"], body, note)


def of_evaluations(summaries: Mapping[str, Summary]) -> list[ResultTable]:
    """With several evaluations, each row says which it is from."""

    def rows(part: Any) -> dict[str, Summary]:
        return {
            f"{row}, {name}" if len(summaries) > 1 else row: figures
            for name, summary in summaries.items()
            for row, figures in part(summary).items()
        }

    labels = [f"P{number} {name.replace('_', ' ')}" for number, name in enumerate(NAMES, 1)]
    header = [f"{name}: {d}" if len(summaries) > 1 else d for name in summaries for d in WITHIN]
    by_point: list[list[Cell]] = [
        [
            label,
            *(value for s in summaries.values() for value in [*s["points"], s][point]["within"]),
        ]
        for point, label in enumerate([*labels, "All points"])
    ]
    made = [
        figures_table("overall", "Overall", "Set", summaries),
        ResultTable("points", "By point", ["Point", *header], by_point),
        figures_table("regions", "By region", "Region", rows(lambda s: s["parts"])),
        figures_table("disguises", "By disguise", "Disguise", rows(lambda s: s["disguises"])),
        figures_table(
            "backgrounds", "By background", "Background", rows(lambda s: s["backgrounds"])
        ),
    ]
    return [table for table in made if table.rows]


def group_name(group: Summary) -> str:
    if group["background"]:
        return f"{group['disguise']} (synthetic), {group['background']}"
    return "no disguise" if group["disguise"] == "none" else f"{group['disguise']} (as tagged)"


def of_study(study: Summary) -> list[ResultTable]:
    methods, groups = study["methods"], study["groups"]

    def paper(group: Summary) -> Cell:
        known = group["background"] and PAPER_FIVE_WAY.get(group["disguise"])
        return known[group["background"] == "complex"] if known else None

    def first(figures: Summary) -> str:
        low, high = figures["first_interval"]
        return f"{figures['first']} ({low:.0f}\N{EN DASH}{high:.0f}%)"

    five: list[list[Cell]] = [
        [
            group_name(g),
            g[methods[0]]["probes"],
            *(g[method]["five_way"] for method in methods),
            paper(g),
        ]
        for g in groups
    ]
    ranks: list[list[Cell]] = [
        [
            group_name(g),
            g[methods[0]]["probes"],
            g[methods[0]]["no_face"],
            *(first(g[method]) for method in methods),
        ]
        for g in groups
    ]
    return [
        ResultTable(
            "five-way",
            "Five-way test (%)",
            ["Probes", "Count", *methods, "The paper, quoted"],
            five,
            f"The right person comes first among five; chance is 20%. {DHAMECHA}",
        ),
        ResultTable(
            "first",
            f"First among all {study['people']:,} people",
            ["Probes", "Count", "No face found", *methods],
            ranks,
            "Counts, with 95% intervals. A probe with no face found is a miss.",
        ),
        *(_errors(study) if study["offers"] else []),
    ]


def _errors(study: Summary) -> list[ResultTable]:
    header = [
        "Probes",
        f"Default: {study['default_threshold']:.3f}",
        *(f"For {one['target']:.1%}: {one['threshold']:.3f}" for one in study["offers"]),
    ]

    def rows(kind: int) -> list[list[Cell]]:
        return [
            [group_name(g), *(share(pair[kind], g["appearance"]["probes"]) for pair in g["errors"])]
            for g in study["groups"]
        ]

    return [
        ResultTable(
            "misses",
            "Right person not named, by threshold",
            header,
            rows(0),
            "With 95% intervals. A face that gets review at any score is a miss.",
        ),
        ResultTable(
            "false-matches",
            "Strangers named, by threshold",
            header,
            rows(1),
            "Each probe, with its own person taken out of the gallery. The targets' thresholds "
            "were chosen on these probes, so new photos may fare a little worse.",
        ),
    ]
