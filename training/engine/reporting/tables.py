"""A table of results, for pages, terminals, CSV files and reports alike."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from identification.files import tables
from training.engine.evaluation.outcomes import interval

_CSV_DECIMALS = 4


@dataclass(frozen=True)
class Share:
    """A percentage with the ends of its 95% interval. In CSV each number has its own column."""

    percent: float
    low: float
    high: float
    hits: int | None = None  # where the share is a count of cases

    @classmethod
    def of(cls, hits: int, count: int) -> Self:
        """Make the share of some hits among a count of cases, with Wilson's interval."""
        return cls(100 * hits / count, *interval(hits, count), hits)

    def text(self, decimals: int = 1) -> str:
        """Write the share for reading."""
        return f"{self.percent:.{decimals}f}% ({self.low:.{decimals}f} to {self.high:.{decimals}f})"


Cell = str | int | float | Share | None
# What follows a column's name in CSV, for each field of its shares.
_SHARE_COLUMNS = {"percent": "%", "low": "95% low", "high": "95% high", "hits": "count"}


@dataclass(frozen=True)
class ResultTable:
    """A titled table of figures. `key` names it in addresses and file names."""

    key: str
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""
    decimals: Mapping[str, int] = field(default_factory=dict)  # for reading, where not 1, by column
    missing: str = "\N{EN DASH}"  # how a cell that is None reads; in CSV it is empty
    # The columns whose shares may all be missing. They have the same CSV columns even then.
    shares: Collection[str] = ()

    @property
    def text_rows(self) -> list[list[str]]:
        """The rows with each cell rounded for reading."""
        decimals = [self.decimals.get(column, 1) for column in self.header]
        return [
            [
                self.missing if cell is None else _text(cell, places)
                for cell, places in zip(row, decimals, strict=True)
            ]
            for row in self.rows
        ]

    def csv(self) -> str:
        """Write the table as CSV, with one number in a cell."""
        columns = []
        for name, *cells in zip(self.header, *self.rows, strict=True):
            columns += _csv_columns(name, cells, name in self.shares)
        rounded = [
            [round(cell, _CSV_DECIMALS) if isinstance(cell, float) else cell for cell in row]
            for row in zip(*columns, strict=True)
        ]
        return tables.write(rounded)

    def markdown(self) -> str:
        """Write the table as a section of Markdown."""
        rule = ["---"] * len(self.header)
        lines = [_markdown_row(row) for row in (self.header, rule, *self.text_rows)]
        paragraphs = [f"## {self.title}", self.note, "\n".join(lines)]
        return "\n\n".join(filter(None, paragraphs))


def _csv_columns(name: str, cells: list[Cell], is_of_shares: bool) -> list[list[Cell]]:
    """Return a column under its name or, if it holds shares, a column for each of their numbers."""
    if not (is_of_shares or any(isinstance(cell, Share) for cell in cells)):
        return [[name, *cells]]
    columns: list[list[Cell]] = []
    for part, suffix in _SHARE_COLUMNS.items():
        # A bare number among shares, such as one quoted from a paper, is a percentage.
        numbers = [getattr(cell, part, cell if part == "percent" else None) for cell in cells]
        if is_of_shares or any(number is not None for number in numbers):
            columns.append([f"{name} ({suffix})", *numbers])
    return columns


def _text(cell: Cell, decimals: int) -> str:
    if isinstance(cell, Share):
        return cell.text(decimals)
    if isinstance(cell, float):
        return f"{cell:.{decimals}f}"
    return str(cell)


def _markdown_row(cells: list[str]) -> str:
    joined = " | ".join(cell.replace("|", "/") for cell in cells)
    return f"| {joined} |"
