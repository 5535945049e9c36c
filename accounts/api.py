"""Users, passwords and tokens in the API."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.fields import empty
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import services
from accounts.access import actor
from accounts.models import ANY_ROLE, Role, Token, User
from dfi_web.common.api import valid


class _OptionalBoolean(serializers.BooleanField):
    """Stays unset when a form leaves it out, where the usual field sees an unticked box."""

    default_empty_html = empty


class UserSerializer(serializers.ModelSerializer):
    is_active = _OptionalBoolean(required=False)

    class Meta:
        model = User
        fields = ["id", "username", "role", "is_active", "password", "last_login"]
        read_only_fields = ["last_login"]
        extra_kwargs = {"password": {"write_only": True, "trim_whitespace": False}}


class UserViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet):
    """Users are disabled, not deleted or renamed, so that the audit trail keeps its meaning."""

    queryset = User.objects.all()
    serializer_class = UserSerializer
    http_method_names = ["get", "post", "patch"]
    read_role = Role.ADMINISTRATOR

    def perform_create(self, serializer: Any) -> None:
        given = serializer.validated_data
        serializer.instance = services.create_user(
            actor(self.request),
            given["username"],
            given.get("role", Role.VIEWER),
            given["password"],
            given.get("is_active", True),
        )

    def perform_update(self, serializer: Any) -> None:
        other, changes = serializer.instance, serializer.validated_data
        if changes.pop("username", other.username) != other.username:
            raise serializers.ValidationError({"username": "A user cannot be renamed."})
        services.change_user(actor(self.request), other, **changes)


class PasswordSerializer(serializers.Serializer):
    old_password = serializers.CharField(trim_whitespace=False)
    password = serializers.CharField(trim_whitespace=False)


class Password(APIView):
    """Change your own password."""

    read_role = write_role = ANY_ROLE

    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        services.change_password(actor(request), **valid(PasswordSerializer, request))
        return Response(status=204)


class TokenSerializer(serializers.ModelSerializer):
    token = serializers.CharField(read_only=True, help_text="Given once, when it is created.")

    class Meta:
        model = Token
        fields = ["id", "name", "scope", "expires", "created", "token"]


class TokenViewSet(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet,
):
    """Your own API tokens."""

    queryset = Token.objects.all()
    serializer_class = TokenSerializer
    read_role = write_role = ANY_ROLE

    def get_queryset(self) -> QuerySet[Token]:
        return actor(self.request).tokens.all()

    def perform_create(self, serializer: Any) -> None:
        token, secret = services.create_token(actor(self.request), **serializer.validated_data)
        serializer.instance = {
            "id": token.pk,
            "name": token.name,
            "scope": token.scope,
            "expires": token.expires,
            "created": token.created,
            "token": secret,
        }

    def perform_destroy(self, instance: Token) -> None:
        services.revoke_token(actor(self.request), instance)
