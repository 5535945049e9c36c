"""All that is held on a subject, as a file. Each export enters the audit trail."""

import io
import json
import zipfile

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.common import storage
from identification.models import StoredCandidate, Subject


def subject_zip(user: User, subject: Subject) -> bytes:
    """Pack all that is held on a subject. Probes are only listed, as others may be in them."""
    user.require(Role.OPERATOR)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("subject.json", _subject_json(subject))
        for photo in subject.photos.all():
            archive.writestr(f"photos/{photo.pk}.jpg", storage.read(photo.image))
            if template := photo.templates.first():
                archive.writestr(f"templates/{photo.pk}.float32", bytes(template.vectors))
    audit.record(user, Action.EXPORTED, f"subject {subject.pk}")
    return buffer.getvalue()


def _subject_json(subject: Subject) -> str:
    naming = StoredCandidate.objects.filter(subject=subject).named()
    record = {
        "name": subject.name,
        "external_id": subject.external_id,
        "notes": subject.notes,
        "created": subject.created,
        "may_train": subject.may_train,
        "consent": {
            "purpose": subject.consent_purpose,
            "given": subject.consent_given,
            "recorded_by": subject.consent_recorded_by,
            "ends": subject.consent_ends,
        },
        "galleries": [gallery.name for gallery in subject.galleries.all()],
        "photos": list(subject.photos.values("id", "created", "disguise", "points", "hidden")),
        "named_in_searches": [
            {"time": one.face.search.created, "score": one.score, "verdict": one.verdict}
            for one in naming.select_related("face__search")
        ],
    }
    return json.dumps(record, indent=2, default=str, ensure_ascii=False)
