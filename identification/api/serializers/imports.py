"""The shapes of the API's requests and answers about imports."""

from rest_framework import serializers

from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.api.serializers.subjects import ConsentSerializer, galleries_field
from identification.files.archives import CODE_PAGES
from identification.models import Import, ImportEntry
from identification.models.imports import LAYOUTS
from identification.services import imports


class StartImportSerializer(ConsentSerializer, WaitSerializer):
    """A zip of people, with the consent that covers those who are new."""

    archive = serializers.FileField(help_text="A zip with a folder or a photo for each person.")
    galleries = galleries_field()
    preview = serializers.BooleanField(
        default=False, help_text="Change nothing until `imports/ID/confirm/` is called."
    )
    layout = serializers.ChoiceField(LAYOUTS, required=False)
    code_page = serializers.ChoiceField(
        list(CODE_PAGES.items()), required=False, help_text="Of names that the zip leaves unmarked."
    )


class ImportSerializer(serializers.ModelSerializer):
    """An import or its preview. Its id is that of the job that `import/` answered with."""

    job = JobSerializer()
    people = serializers.SerializerMethodField(help_text="How many have each standing.")
    missing = serializers.SerializerMethodField(help_text="How many subjects the export lacks.")
    unused_columns = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Import
        fields = ["id", "job", "is_preview", "people", "missing", "unused_columns", "created"]

    def get_people(self, source: Import) -> dict[str, int]:
        """Count the people by their standing."""
        return imports.counts(source)

    def get_missing(self, source: Import) -> int:
        """Count the subjects who are not in the export."""
        return imports.missing(source).count()


class ImportEntrySerializer(serializers.ModelSerializer):
    """One person as an export gives them, and the subject that they are taken for."""

    name = serializers.CharField(source="person.name")
    external_id = serializers.CharField(source="person.external_id")
    place = serializers.CharField(source="person.place", help_text="Their folder or file.")
    files = serializers.ListField(child=serializers.CharField(), source="person.photos")
    choices = serializers.ListField(
        child=serializers.IntegerField(), help_text="The subjects that someone in doubt may be."
    )

    class Meta:
        model = ImportEntry
        fields = [
            *("id", "name", "external_id", "place", "files"),
            *("standing", "message", "subject", "choices"),
        ]


class DoubtAnswerSerializer(serializers.Serializer):
    """Who someone in doubt is."""

    entry = serializers.IntegerField()
    subject = serializers.IntegerField(
        allow_null=True, help_text="One of the entry's `choices`, or null for a new subject."
    )


class ConfirmImportSerializer(WaitSerializer):
    """The choices with which a preview is carried out."""

    answers = DoubtAnswerSerializer(many=True, required=False)
    leavers = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        help_text="Missing subjects whose consent is to end.",
    )
    all_missing_left = serializers.BooleanField(
        default=False, help_text="End the consent of every missing subject."
    )
