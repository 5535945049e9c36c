"""A reproduction's results as Markdown with charts."""

from dataclasses import replace
from pathlib import Path

from training.engine.data.scenes import BACKGROUNDS
from training.engine.evaluation.keypoints import Summary
from training.engine.reporting import charts, tables
from training.engine.reporting.tables import Cell, ResultTable

_PAPER_TABLE_1 = {"simple": [85, 94, 94], "complex": [56, 89, 92]}
_PAPER_TABLE_2 = {
    "spatial-fusion": "85 / 56",
    "spatialnet": "81 / 52.7",
    "coordinatenet": "77.6 / 44",
    "coordinatenet-extended": "78.2 / 44.7",
}
_SETS = {"london": "London", "lfw": "LFW", "mfr2": "MFR2, real masks"}
_INTRODUCTION = """\
# Reproduction of Singh et al. 2017

Written by `dfi reproduce`. The data are not the paper's, and every disguise is synthetic unless a
row says "as tagged". A distance d is in pixels of a face whose outer eye corners are 100 apart.
Every measurement starts from a detector, and a face that it misses counts as wrong."""


def write(results: Summary, out: Path) -> Path:
    def chart(name: str, svg: bytes) -> str:
        (out / f"{name}.svg").write_bytes(svg)
        return f"![{name}]({name}.svg)"

    shipped = results["shipped"]
    everyone = {**results["networks"], "mean face": results["mean_face"], "shipped": shipped}
    curves = [chart(f"figure-5-p{n + 1}", charts.accuracy(shipped, n)) for n in range(14)]
    parts = [
        _INTRODUCTION,
        _table_1(shipped).markdown(),
        *(
            replace(t, title=f"The shipped model: {t.title.lower()}").markdown()
            for t in tables.of_evaluations(shipped)[:4]
        ),
        "## Figure 5: the shipped model",
        "\n".join(curves),
        _table_2(results).markdown(),
        *(
            chart(
                f"networks-{b}",
                charts.accuracy({f"{n}, {b}": s[b] for n, s in everyone.items()}, 14),
            )
            for b in BACKGROUNDS
        ),
        tables.figures_table(
            "groups",
            "Section 4.4: several faces",
            "Photo",
            results["groups"],
            "Test images set side by side. The paper, at d = 5: 80 and 50 for two faces, 76 "
            "and 43 for three.",
        ).markdown(),
        _pooling(results["pooling"]).markdown(),
    ]
    for name, study in results["studies"].items():
        parts += [
            replace(t, title=f"Tables 3 and 4, {_SETS[name]}. {t.title}").markdown()
            for t in tables.of_study(study)
        ]
        parts += [
            chart(f"ranks-{name}-{method}", charts.ranks(study, method))
            for method in study["methods"][:2]
        ]
    path = out / "report.md"
    path.write_text("\n\n".join(parts) + "\n", "utf-8")
    return path


def _table_1(shipped: Summary) -> ResultTable:
    rows: list[list[Cell]] = []
    for background in BACKGROUNDS:
        rows.append([f"Shipped model, {background}", *shipped[background]["within"]])
        rows.append([f"The paper, {background}", *_PAPER_TABLE_1[background]])
    return ResultTable("table-1", "Table 1: keypoint accuracy", ["", *tables.WITHIN], rows)


def _table_2(results: Summary) -> ResultTable:
    def accuracy(figures: Summary) -> list[Cell]:
        return [
            *(figures[b]["within"][0] for b in BACKGROUNDS),
            *(figures[b]["nme"] for b in BACKGROUNDS),
        ]

    networks = results["networks"]
    rows: list[list[Cell]] = [
        [
            name,
            f"{n['width']:g}",
            f"{n['parameters']:,}",
            n["training"]["epochs"],
            *accuracy(n),
            _PAPER_TABLE_2[name],
        ]
        for name, n in networks.items()
    ]
    rows.append(["mean-face guess", None, None, None, *accuracy(results["mean_face"]), None])
    header = [
        "Network",
        "Width",
        "Parameters",
        "Epochs",
        "Simple (%)",
        "Complex (%)",
        "NME simple",
        "NME complex",
        "The paper (%)",
    ]
    hardware = ", ".join(sorted({network["hardware"] for network in networks.values()}))
    budget = results["budget"]
    recipe = "the paper's recipe" if budget["paper_recipe"] else "our recipe for it"
    note = f"Each network had {budget['minutes']:g} minutes on {hardware}, with {recipe}."
    if any(network["width"] < 1 for network in networks.values()):
        note += " Full width: not run."
    return ResultTable("table-2", "Table 2: the four networks at d = 5", header, rows, note)


def _pooling(figures: Summary) -> ResultTable:
    rows: list[list[Cell]] = [
        [name, f["within"][0], f["nme"], f["covered_nme"]] for name, f in figures.items()
    ]
    count = next(iter(figures.values()))["faces"]
    note = (
        f"The middle frame of {count} seven-frame clips composed from 300-W common, with an "
        "object passing before the face."
    )
    return ResultTable(
        "pooling",
        "Temporal pooling",
        ["", tables.WITHIN[0], "NME", "NME of covered points"],
        rows,
        note,
    )
