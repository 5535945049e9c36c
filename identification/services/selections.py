"""Doing one thing to many subjects: to all of them, or on any refusal to none."""

from collections.abc import Sequence

from django.db import transaction

from accounts.models import Role, User
from identification.models import NamedGallery, Subject
from identification.services import erasure, locking, subjects


@transaction.atomic
def set_membership(
    user: User, selection: Sequence[Subject], gallery: NamedGallery, *, member: bool
) -> None:
    """Add subjects to a gallery, or take them out of it. Their other galleries stay."""
    user.require(Role.OPERATOR)
    locking.refresh(gallery)
    for subject in selection:
        galleries = set(subject.galleries.all())
        if (gallery in galleries) != member:
            subjects.change(user, subject, galleries=galleries ^ {gallery})


@transaction.atomic
def end_consent(user: User, selection: Sequence[Subject]) -> None:
    """End each subject's consent now."""
    for subject in selection:
        subjects.end_consent(user, subject)


@transaction.atomic
def erase(user: User, selection: Sequence[Subject]) -> None:
    """Erase each subject."""
    for subject in selection:
        erasure.erase_subject(user, subject)
