"""`dfi identify`."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, connection
from rich import box
from rich.table import Column, Table

from accounts import audit
from accounts.models import Action
from dfi import Gallery, PerFace, Pipeline, Result, api
from dfi.keypoints.drawing import Picture
from dfi.matching import decisions
from dfi.matching.decisions import Method
from dfi.probes import Probe
from dfi.runtime.terminal import progress_bar, stderr
from identification import serving, terminal
from identification.models import Subject


@dataclass(frozen=True)
class _Enrolled:
    """The people to search among: those of a folder or a file, or the site's subjects."""

    pipeline: Pipeline
    search: Callable[[Probe], PerFace[Result]]
    as_dict: Callable[[Result], dict[str, object]]


class Command(BaseCommand):
    """Prints a decision and the best subjects for each face."""

    help = (
        "Rank the enrolled people for each face: those of --gallery, or else the site's subjects."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the gallery, the method and the probes."""
        parser.add_argument(
            "--gallery",
            type=Path,
            help="a folder with one folder or one photo a person, or a saved gallery",
        )
        parser.add_argument(
            "--save-gallery", type=Path, metavar="FILE", help="keep --gallery's templates here"
        )
        parser.add_argument("--method", choices=[method.value for method in Method])
        parser.add_argument("--top", type=terminal.positive, default=5, metavar="K")
        terminal.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        """Search for each face, and say so if this gallery's people are hard to tell apart."""
        files = terminal.probe_files(options)
        enrolled = _from_files(options) if options["gallery"] else _from_site(options, len(files))
        allowances: list[float] = []

        def search(probe: Probe) -> PerFace[Result]:
            results = enrolled.search(probe)
            allowances.extend(result.allowance for result in results if result.thresholds)
            return results

        terminal.Report(enrolled.pipeline, search, _table, enrolled.as_dict).run(files, options)
        if decisions.is_crowded(allowances):
            stderr.print(decisions.CROWDED_NOTICE)


def _from_files(options: terminal.Arguments) -> _Enrolled:
    pipeline = terminal.standalone_pipeline(options)
    source, method = options["gallery"], options["method"] or Method.APPEARANCE
    if source.is_file():
        gallery = Gallery.load(source, pipeline=pipeline)
        if options["method"] not in {None, gallery.method}:
            raise CommandError(f"{source} was saved for the method {gallery.method}.")
    else:
        with progress_bar() as bar:
            line = bar.add_task("Gallery", total=1)
            gallery = Gallery.from_folder(
                source,
                pipeline=pipeline,
                method=method,
                progress=lambda share, _: bar.update(line, completed=share),
            )
    for path, why in gallery.skipped.items():
        stderr.print(f"Left out of the gallery: {path}: {why}")
    if options["save_gallery"]:
        gallery.save(options["save_gallery"])
    return _Enrolled(pipeline, lambda probe: gallery.search(probe, options["top"]), Result.to_dict)


def _from_site(options: terminal.Arguments, files: int) -> _Enrolled:
    from identification.serving.cache import IndexCache

    if options["model"] or options["detector"] != "yunet" or options["save_gallery"]:
        raise CommandError(
            "--model, --detector and --save-gallery need --gallery: the site has its own."
        )
    if not _site_exists():
        raise CommandError(
            f"There is no site in {settings.DATA_DIR}. Give --gallery, or run `dfi serve`."
        )
    call_command("migrate", verbosity=0, skip_checks=True)
    loaded = IndexCache().current()
    if not loaded.pipeline.recogniser:
        if options["method"] == Method.APPEARANCE:
            raise CommandError(serving.star_net_notice(loaded.index))
        stderr.print(serving.star_net_notice(loaded.index))
    subjects = Subject.objects.only("name", "external_id", "has_namesake")
    known = subjects.in_bulk()
    matcher = loaded.matcher()
    known |= subjects.filter(pk__gt=max(known, default=0)).in_bulk()  # enrolled meanwhile
    audit.record(None, Action.SEARCHED, f"dfi identify, {files} files")
    method = Method(options["method"] or Method.APPEARANCE)

    def with_subjects(result: Result) -> Result:
        candidates = [replace(one, subject=known[one.subject]) for one in result.candidates]
        return replace(result, candidates=candidates)

    def search(probe: Probe) -> PerFace[Result]:
        results = api.search(loaded.pipeline, probe, matcher, method, options["top"])
        return PerFace(map(with_subjects, results), Picture(probe.pixels))

    return _Enrolled(loaded.pipeline, search, _with_ids)


def _site_exists() -> bool:
    try:
        return Subject._meta.db_table in connection.introspection.table_names()
    except DatabaseError:
        return False


def _with_ids(result: Result[Subject]) -> dict[str, object]:
    """Convert a result whose candidates are the site's subjects."""
    candidates = [
        {
            **one.to_dict(),
            "subject": one.subject.name,
            "subject_id": one.subject.pk,
            "external_id": one.subject.external_id,
        }
        for one in result.candidates
    ]
    return {**result.to_dict(), "candidates": candidates}


def _table(result: Result) -> Table:
    verdict = f"{result.decision.replace('_', ' ').capitalize()}. {result.reason}"
    numbers = (Column(name, justify="right") for name in ("Score", "Tau"))
    table = Table(
        "Rank",
        "Subject",
        *numbers,
        box=box.SIMPLE_HEAD,
        title=verdict,
        title_justify="left",
        min_width=72,
    )
    for rank, one in enumerate(result.candidates, 1):
        table.add_row(str(rank), str(one.subject), f"{one.score:.3f}", f"{one.tau:.3f}")
    return table
