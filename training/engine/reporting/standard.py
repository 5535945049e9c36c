"""The field's standard tables and charts: of one study's groups, or of several studies."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from training.engine.evaluation.figures import (
    FEWEST_PAIRS,
    PairFigures,
    RateCurve,
    SearchFigures,
)
from training.engine.evaluation.summaries import ALL_PROBES, StudySummary
from training.engine.reporting.charts import Axis, Chart, Scale
from training.engine.reporting.tables import Cell, ResultTable, Share

NOT_MEASURABLE = "not measurable"
DISGUISE = "disguise"  # the column that a study's charts show unless another is chosen
_RANKS = (1, 5, 20)
_FPIRS = (0.1, 0.05, 0.01, 0.001)
_FARS = (0.01, 0.001, 1e-4, 1e-5, 1e-6)
_PAIR_FARS = (0.1, 0.01, 0.001, 1e-4)
_EER = "EER (%)"
_ACCURACY, _STANDARD_ERROR = "Accuracy (%)", "Standard error"
_FAR_NOTE = (
    "TAR is the share of genuine pairs accepted when FAR of the impostor pairs are. A FAR needs "
    f"3 / FAR impostor pairs, and the equal error rate (EER) {FEWEST_PAIRS} pairs of each kind."
)

Group = TypeVar("Group", SearchFigures, PairFigures)


@dataclass(frozen=True)
class StandardReport:
    """Named groups of searches and of pairs, each a row of the tables and a line of the charts."""

    searches: Mapping[str, SearchFigures]
    pairs: Mapping[str, PairFigures]
    heading: str = "Group"  # of the column of their names

    @classmethod
    def of(cls, study: StudySummary, column: str | None = None) -> Self:
        """Take a study's groups: all of them, or the whole and those of one tag column."""
        pairs = study.pairs.groups if study.pairs else []
        return cls(_by_name(study.searches, column), _by_name(pairs, column))

    @classmethod
    def comparing(cls, studies: Mapping[str, StudySummary], group: str = ALL_PROBES) -> Self:
        """Take the probes of this name from each study that has them, and all of its pairs."""
        searches = {
            name: figures
            for name, study in studies.items()
            for figures in study.searches
            if figures.name == group
        }
        pairs = {name: study.pairs.groups[0] for name, study in studies.items() if study.pairs}
        return cls(searches, pairs, "Study")

    def tables(self) -> list[ResultTable]:
        """Tabulate the figures that these groups have."""
        made = [
            _pair_accuracy(self.pairs),
            _verification("pair-verification", "Listed pairs", self.pairs, _PAIR_FARS),
            _ranks(self.searches),
            _decisions(self.searches),
            _open_set(self.searches),
            _verification("verification", "Each probe and gallery photo", self.searches, _FARS),
        ]
        return [
            replace(table, header=[self.heading, *table.header], missing=NOT_MEASURABLE)
            for table in made
            if table.rows
        ]

    def charts(self) -> list[Chart]:
        """Describe the charts that have a line to show."""
        of_pairs = {name: group.verification for name, group in self.pairs.items()}
        of_searches = {name: group.verification for name, group in self.searches.items()}
        made = [
            _roc_chart("pair-roc", "ROC of the listed pairs", of_pairs),
            _det_chart("pair-det", "DET of the listed pairs", of_pairs),
            _roc_chart("roc", "ROC of each probe and gallery photo", of_searches),
            _det_chart("det", "DET of each probe and gallery photo", of_searches),
            _rank_chart(self.searches),
            _open_set_chart(self.searches),
        ]
        return [chart for chart in made if any(chart.lines.values())]


def columns(study: StudySummary) -> list[str]:
    """Name the tag columns by which a study's figures are broken down."""
    report = StandardReport.of(study)
    of_searches = [group.column for group in report.searches.values()]
    of_pairs = [group.column for group in report.pairs.values()]
    return [column for column in dict.fromkeys(of_searches + of_pairs) if column]


def _by_name(groups: Sequence[Group], column: str | None) -> dict[str, Group]:
    """Name the whole, which comes first, and each of its parts that is not the whole again."""
    if not groups:
        return {}
    whole, parts = groups[0], groups[1:]
    named = {whole.name: whole}
    for part in parts:
        if column in {None, part.column} and replace(part, name=whole.name, column="") != whole:
            named[part.name] = part
    return named


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def _share(hits: int | None, count: int) -> Share | None:
    return Share.of(hits, count) if hits is not None and count else None


def accepted(curve: RateCurve, rates: Sequence[float]) -> list[Cell]:
    """Give the share of genuine comparisons accepted at each rate that is measurable."""
    return [_share(curve.accepted_at(rate), curve.genuine) for rate in rates]


def _ranks(groups: Mapping[str, SearchFigures]) -> ResultTable:
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        # A gallery of fewer than k people has nobody beyond its last rank.
        found = [_share(group.ranks[:rank][-1], group.probes) for rank in _RANKS]
        rows.append([name, group.probes, group.no_face, group.probes - group.ranks[0], *found])
    return ResultTable(
        "ranks",
        "Rank-k",
        ["Probes", "No face found", "Misses", *(f"Rank {rank}" for rank in _RANKS)],
        rows,
        "How often the right person is among the first k, with 95% intervals. A miss is a probe "
        "whose person is not first, as when no face is found in it or in their gallery photo.",
    )


def _decisions(groups: Mapping[str, SearchFigures]) -> ResultTable:
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        if counts := group.decisions:
            enrolled: list[Cell] = [
                _share(counts.named_rightly, group.probes),
                counts.named_wrongly,
                _share(counts.reviews, group.probes),
            ]
            strangers: list[Cell] = [
                _share(counts.strangers_named, group.probes + group.unenrolled),
                _share(counts.strangers_reviewed, counts.strangers_judged),
            ]
            rows.append([name, *enrolled, *strangers])
    return ResultTable(
        "decisions",
        "Decisions at the default thresholds",
        ["Named rightly", "Named wrongly", "Review", "Strangers named", "Strangers in review"],
        rows,
        "A stranger is a probe with its own person taken out of the gallery. The last column is of "
        "the strangers whose face can be judged.",
        shares=["Named rightly", "Review", "Strangers named", "Strangers in review"],
    )


def _open_set(groups: Mapping[str, SearchFigures]) -> ResultTable:
    rows: list[list[Cell]] = [
        [name, group.probes, group.open_set.impostor, *accepted(group.open_set, _FPIRS)]
        for name, group in groups.items()
    ]
    tpirs = [f"TPIR at FPIR {_percent(rate)}" for rate in _FPIRS]
    return ResultTable(
        "open-set",
        "Open-set search: TPIR at FPIR",
        ["Probes", "Strangers", *tpirs],
        rows,
        "TPIR is the share of probes whose person is first and passes a threshold that FPIR of the "
        "strangers pass. A FPIR needs 3 / FPIR strangers.",
        shares=tpirs,
    )


def _verification(
    key: str, title: str, groups: Mapping[str, SearchFigures | PairFigures], rates: Sequence[float]
) -> ResultTable:
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        curve = group.verification
        rows.append([name, curve.genuine, curve.impostor, curve.eer, *accepted(curve, rates)])
    tars = [f"TAR at FAR {_percent(rate)}" for rate in rates]
    header = ["Genuine", "Impostor", _EER, *tars]
    return ResultTable(key, f"{title}: TAR at FAR", header, rows, _FAR_NOTE, {_EER: 2}, shares=tars)


def _pair_accuracy(groups: Mapping[str, PairFigures]) -> ResultTable:
    rows: list[list[Cell]] = []
    for name, group in groups.items():
        curve, folds = group.verification, len(group.accuracies)
        accuracy: list[Cell] = [None, None]
        if folds:
            error = statistics.stdev(group.accuracies) / folds**0.5
            accuracy = [statistics.fmean(group.accuracies), error]
        matched = [_share(group.matched, curve.genuine), group.falsely_matched]
        rows.append([name, curve.genuine + curve.impostor, group.no_face, *accuracy, *matched])
    header = ["Pairs", "No face found", _ACCURACY, _STANDARD_ERROR]
    return ResultTable(
        "pair-accuracy",
        "Listed pairs: accuracy over the folds",
        [*header, "Genuine matched", "Impostors matched"],
        rows,
        "Each fold is judged at the threshold that is best on the other folds, and a pair without "
        "a face is rejected. The last two columns are DFI's decisions, which need a calibration.",
        {_ACCURACY: 2, _STANDARD_ERROR: 2},
        shares=["Genuine matched"],
    )


def _percentages(curve: RateCurve) -> list[tuple[float, float]]:
    """List a curve's false accepts and true accepts, both in percent."""
    return [(100 * point.rate, 100 * point.accepted / curve.genuine) for point in curve.points]


def _roc_chart(key: str, title: str, curves: Mapping[str, RateCurve]) -> Chart:
    return Chart(
        key,
        title,
        x=Axis("False accept rate, FAR (%)", Scale.LOG, percent=True),
        y=Axis("True accept rate, TAR (%)", percent=True),
        series={name: _percentages(curve) for name, curve in curves.items() if curve.points},
    )


def _det_chart(key: str, title: str, curves: Mapping[str, RateCurve]) -> Chart:
    return Chart(
        key,
        title,
        x=Axis("False accept rate, FAR (%)", Scale.PROBIT, percent=True),
        y=Axis("False reject rate, FRR (%)", Scale.PROBIT, percent=True),
        series={
            name: [(far, 100 - tar) for far, tar in _percentages(curve)]
            for name, curve in curves.items()
            if curve.points
        },
    )


def _rank_chart(groups: Mapping[str, SearchFigures]) -> Chart:
    return Chart(
        "ranks",
        "Rank-k (CMC)",
        x=Axis("Rank k", whole=True),
        y=Axis("Among the first k (%)", percent=True),
        series={
            name: [(rank, 100 * found / group.probes) for rank, found in enumerate(group.ranks, 1)]
            for name, group in groups.items()
            if group.probes
        },
    )


def _open_set_chart(groups: Mapping[str, SearchFigures]) -> Chart:
    curves = {name: group.open_set for name, group in groups.items()}
    return Chart(
        "open-set",
        "Open-set search",
        x=Axis("Strangers named, FPIR (%)", Scale.LOG, percent=True),
        y=Axis("Named rightly, TPIR (%)", percent=True),
        series={name: _percentages(curve) for name, curve in curves.items() if curve.points},
    )
