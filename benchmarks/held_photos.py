"""How often enrolment holds a second photo: the person's own, and someone else's."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import inputs
from dfi import Pipeline
from dfi.matching.matcher import Matcher
from dfi.media import images
from identification.work import mix_ups


def _rows(folder: Path) -> list[dict[str, str]]:
    """Read a set's labels. Of LFW, keep the first half's people who have a second photo."""
    with (folder / "labels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    people = sorted({row["person"] for row in rows})
    if folder.name != "lfw":
        return rows
    wanted = set(people[::2]) & {row["person"] for row in rows if row["role"] == "probe"}
    return [row for row in rows if row["person"] in wanted]


def measure(pipeline: Pipeline, folder: Path) -> dict[tuple[str, str], list[bool]]:
    """Offer each probe to its own person and to a random other, and note whether it is held."""
    rows = _rows(folder)
    made = [(row, pipeline.main_template(images.as_pixels(folder / row["path"]))) for row in rows]
    found = [(row, template) for row, template in made if template is not None]
    enrolled = {row["person"]: template for row, template in found if row["role"] == "gallery"}
    matcher: Matcher[str] = Matcher(pipeline.calibration)
    matcher.extend([(person, person, template) for person, template in enrolled.items()])

    rng = np.random.default_rng(0)
    held = defaultdict(list)
    for row, template in found:
        if row["role"] != "probe" or row["person"] not in enrolled:
            continue
        other = str(rng.choice([person for person in enrolled if person != row["person"]]))
        for whose, person in (("own", row["person"]), ("someone else's", other)):
            is_covered = bool(template.occlusion or enrolled[person].occlusion)
            judgement = matcher.verify(template, person)
            held[row["disguise"], whose].append(mix_ups.is_unlike(judgement, is_covered))
    return held


def main() -> None:
    """Print the counts for each set and disguise."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the research data")
    data = parser.parse_args().data
    pipeline = inputs.pipeline()
    for name in ("lfw", "mfr2", "rmfrd"):
        for (disguise, whose), held in sorted(measure(pipeline, data / name).items()):
            print(f"{name}, disguise {disguise}, {whose}: {sum(held)} of {len(held)} held")


if __name__ == "__main__":
    main()
