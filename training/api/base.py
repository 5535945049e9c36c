"""What the training API's endpoints share."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework.response import Response

from accounts.models import Role
from dfi_web.common.api import ReadDeleteViewSet

SEVERAL_IDS = [
    OpenApiParameter(
        "id", int, many=True, required=True, description="Repeat it to compare several."
    )
]
KEY_PATTERN = r"(?P<key>[a-z -]+)"


class TrainerViewSet(ReadDeleteViewSet):
    """Rows that only trainers may read or change."""

    read_role = write_role = Role.TRAINER

    def show(self, row: Any, status: int = 200) -> Response:
        """Answer with a row as it now stands in the database."""
        fresh = self.get_queryset().get(pk=row.pk)
        return Response(self.get_serializer(fresh).data, status)
