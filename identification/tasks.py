import time
from typing import Any

from dfi.errors import InputError
from dfi_web.jobs.runner import Claim, task
from identification import serving
from identification.services import erasure
from identification.serving import cache as warm
from identification.serving import indexing as templates
from identification.work import enrolling, importing, searching

EXPECTED = (InputError,)


@task("identification.search", EXPECTED)
def search(claim: Claim, gallery: int | None, top: int) -> None:
    warm.until_fresh(lambda loaded: searching.search(claim, loaded, gallery, top))


@task("identification.compare", EXPECTED)
def compare(claim: Claim) -> dict[str, Any]:
    return warm.until_fresh(lambda loaded: searching.compare(claim, loaded))


@task("identification.enrol", EXPECTED)
def enrol(claim: Claim, main_face: bool = False) -> None:
    warm.until_fresh(lambda loaded: enrolling.from_attachments(claim, loaded, main_face))


@task("identification.import", EXPECTED)
def import_people(claim: Claim, folder: str, consent: dict[str, Any], galleries: list[int]) -> None:
    importing.import_people(claim, folder, consent, galleries)


@task("identification.retemplate", EXPECTED)
def retemplate(claim: Claim, photo: int) -> None:
    warm.until_fresh(lambda loaded: templates.retemplate(claim, loaded, photo))


@task(serving.REINDEX, EXPECTED)
def reindex(claim: Claim) -> None:
    templates.refresh(claim)


@task(erasure.REWRITE)
def rewrite_tables(claim: Claim) -> None:
    for _ in erasure.rewrite_tables():
        claim.report(0, "Waiting for a table that is in use")
        time.sleep(1)
