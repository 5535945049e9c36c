"""The jobs of verifying, detecting and sending webhooks. Jobs store these names, so they stay."""

from dataclasses import asdict
from typing import Any

from dfi_web.jobs.runner import Claim, task
from identification.services import searches, verifications, webhooks
from identification.serving.binding import task_with_cache
from identification.serving.cache import IndexCache
from identification.work import delivering, single_photos


@task_with_cache(verifications.VERIFY)
def verify(claim: Claim, cache: IndexCache) -> None:
    """Answer the job's verification."""
    cache.run(lambda loaded: single_photos.verify(claim, loaded))


@task_with_cache(searches.DETECT)
def detect(claim: Claim, cache: IndexCache) -> dict[str, Any]:
    """Find the faces in the job's photo. They become the job's JSON result."""
    return asdict(cache.run(lambda loaded: single_photos.detect(claim, loaded)))


@task(webhooks.DELIVER)
def deliver(claim: Claim) -> None:
    """Send the webhooks' messages that are due."""
    delivering.deliver(claim)
