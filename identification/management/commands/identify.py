from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from rich import box
from rich.table import Column, Table

from accounts import audit
from accounts.models import Action
from dfi.detection.faces import NO_FACE, Track
from dfi.errors import ImageError
from dfi.keypoints.occlusion import VIEWS
from dfi.matching.decisions import Method
from dfi.matching.matcher import Matcher, Template
from dfi.media import folders, images
from dfi.pipeline import Pipeline, Result, track_of
from dfi.runtime import parallel
from dfi.runtime.terminal import progress_bar, stderr
from identification import serving, terminal
from identification.models import Subject


class Command(BaseCommand):
    help = (
        "Rank the enrolled people for each face: those of --gallery, or else the site's subjects."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--gallery", type=Path, metavar="DIR", help="one folder a person")
        parser.add_argument("--method", choices=[method.value for method in Method])
        parser.add_argument("--top", type=terminal.positive, default=5, metavar="K")
        terminal.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        pipeline, gallery, names = (
            _from_folder(options) if options["gallery"] else _from_site(options)
        )
        method = _method(pipeline, options)

        def describe(tracks: list[Track]) -> list[terminal.Json]:
            return list(map(as_json, pipeline.identify(tracks, gallery, method, options["top"])))

        def as_json(result: Result[int]) -> terminal.Json:
            candidates = [
                {
                    "subject": names[one.subject],
                    "score": round(one.score, 4),
                    "tau": round(one.tau, 4),
                }
                for one in result.candidates
            ]
            return {
                "decision": result.decision,
                "reason": result.reason,
                "method": method,
                "candidates": candidates,
            }

        terminal.report(pipeline, options, describe, _table)


def _method(pipeline: Pipeline, options: terminal.Json) -> Method:
    return Method(
        options["method"] or (Method.APPEARANCE if pipeline.recogniser else Method.STAR_NET)
    )


def _from_folder(options: terminal.Json) -> tuple[Pipeline, Matcher[int], dict[int, str]]:
    root = options["gallery"]
    people = folders.people(root) if root.is_dir() else {}
    photos = [(person, path) for person, paths in enumerate(people.values()) for path in paths]
    if not photos:
        raise CommandError(
            f"{root} must be a folder that holds a folder of photos for each person."
        )
    pipeline = terminal.standalone_pipeline(
        options,
        len(photos) + len(options["photos"]),
        need_recogniser=options["method"] == Method.APPEARANCE,
    )
    views = VIEWS if _method(pipeline, options) == Method.APPEARANCE else ()

    def template(photo: tuple[int, Path]) -> Template:
        pixels = images.read(photo[1])
        if not (faces := pipeline.faces(pixels)):
            raise ImageError(NO_FACE)
        return pipeline.describe(track_of(pixels, faces[0]), views)

    gallery: Matcher[int] = Matcher(pipeline.supplied_calibration())
    with progress_bar() as bar:
        for (person, path), made in bar.track(
            parallel.each(template, photos), len(photos), description="Gallery"
        ):
            if isinstance(made, ImageError):
                stderr.print(f"Left out of the gallery: {path}: {made}")
            else:
                gallery.add(person, len(gallery), made)
    if not len(gallery):
        raise CommandError(f"No photo in {root} shows a face.")
    return pipeline, gallery, dict(enumerate(people))


def _from_site(options: terminal.Json) -> tuple[Pipeline, Matcher[int], dict[int, str]]:
    from identification.serving.cache import IndexCache

    if options["model"] or options["detector"] != "yunet":
        raise CommandError("--model and --detector need --gallery: the site has its own.")
    try:
        names = dict(Subject.objects.values_list("pk", "name"))
    except DatabaseError:
        raise CommandError(
            f"There is no site in {settings.DATA_DIR}. Give --gallery, or run `dfi serve`."
        ) from None
    loaded = IndexCache(compiled=len(options["photos"]) > terminal.WORTH_COMPILING).current()
    if not loaded.pipeline.recogniser:
        if options["method"] == Method.APPEARANCE:
            raise CommandError(serving.star_net_notice(loaded.index))
        stderr.print(serving.star_net_notice(loaded.index))
    gallery = loaded.matcher()
    names |= dict(Subject.objects.filter(pk__gt=max(names, default=0)).values_list("pk", "name"))
    audit.record(None, Action.SEARCHED, f"dfi identify, {len(options['photos'])} files")
    return loaded.pipeline, gallery, names


def _table(face: terminal.Json) -> Table:
    verdict = f"{face['decision'].replace('_', ' ').capitalize()}. {face['reason']}"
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
    for rank, one in enumerate(face["candidates"], 1):
        table.add_row(str(rank), one["subject"], f"{one['score']:.3f}", f"{one['tau']:.3f}")
    return table
