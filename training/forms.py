"""The forms of the training pages."""

from django import forms
from django.forms import BoundField

from identification.models import ModelVersion, NamedGallery
from training.engine.train.recipes import NETWORKS, RECIPES
from training.models import Dataset, DatasetImage, Split
from training.models.runs import DEVICES


def _dataset(label: str = "Data set") -> forms.ModelChoiceField:
    return forms.ModelChoiceField(Dataset.objects.all(), label=label, empty_label=None)


def _seed() -> forms.IntegerField:
    return forms.IntegerField(
        min_value=0, max_value=2**31, initial=0, help_text="The same seed gives the same result."
    )


class DatasetImportForm(forms.Form):
    """A zip to import as a data set."""

    source = forms.FileField(
        label="Zip file",
        widget=forms.FileInput({"accept": ".zip"}),
        help_text="Photos with iBUG .pts files, COCO keypoints or a CSV of the 14 points. "
        "Photos without annotations get the model's points, for you to confirm.",
    )
    name = forms.CharField(
        max_length=200, required=False, help_text="The zip's name, unless you give one."
    )
    licence = forms.CharField(
        max_length=300,
        required=False,
        help_text="The data's terms. Models trained on it carry them.",
    )
    folders_are_people = forms.BooleanField(
        label="Each folder holds one person's photos", required=False
    )


class FromGalleryForm(forms.Form):
    """The gallery whose photos become a data set."""

    name = forms.CharField(max_length=200)
    gallery = forms.ModelChoiceField(
        NamedGallery.objects.all(), required=False, empty_label="Everyone"
    )


class SplitForm(forms.Form):
    """The shares into which a data set is split."""

    validation = forms.IntegerField(label="Validation (%)", min_value=0, max_value=100, initial=15)
    test = forms.IntegerField(label="Test (%)", min_value=0, max_value=100, initial=15)
    seed = _seed()


class BuildForm(forms.Form):
    """The size of the two disguised sets."""

    size = forms.IntegerField(
        label="Images in each set", min_value=20, max_value=20_000, initial=2000
    )
    seed = _seed()


class TagForm(forms.ModelForm):
    """The person, disguise and background of an image."""

    class Meta:
        model = DatasetImage
        fields = ["person", "disguise", "background"]
        widgets = {
            name: forms.TextInput({"list": f"{name}s"}) for name in ("disguise", "background")
        }


class RunForm(forms.Form):
    """The data, recipe and settings of a new run."""

    dataset = _dataset()
    recipe = forms.ChoiceField(
        choices=[(name, f"{name}: {recipe.summary}") for name, recipe in RECIPES.items()]
    )
    start_from = forms.ModelChoiceField(
        ModelVersion.objects.all(), required=False, empty_label="Afresh"
    )
    device = forms.ChoiceField(choices=DEVICES)
    minutes = forms.FloatField(
        label="Time limit in minutes",
        required=False,
        help_text="Optional. The whole schedule is fitted into it.",
    )
    name = forms.CharField(max_length=200, required=False)
    architecture = forms.ChoiceField(
        label="Network", choices=[("", "The recipe's"), *NETWORKS.items()], required=False
    )
    width = forms.FloatField(required=False, help_text="1 is full width.")
    epochs = forms.FloatField(required=False)
    batch = forms.IntegerField(required=False)
    rate = forms.FloatField(label="Learning rate", required=False)
    seed = forms.IntegerField(required=False)
    extra = forms.ModelChoiceField(
        Dataset.objects.all(),
        label="Extra photos",
        required=False,
        empty_label="None",
        help_text="May be model-labelled.",
    )

    _MAIN = ("dataset", "recipe", "start_from", "device", "minutes")

    def main_fields(self) -> list[BoundField]:
        """Return the fields that the page always shows."""
        return [self[name] for name in self._MAIN]

    def more_fields(self) -> list[BoundField]:
        """Return the fields that the page folds away."""
        return [field for field in self if field.name not in self._MAIN]


class EvaluationForm(forms.Form):
    """The model and the images to evaluate it on."""

    model = forms.ModelChoiceField(ModelVersion.objects.all(), empty_label=None)
    dataset = _dataset()
    split = forms.ChoiceField(
        choices=[*reversed(Split.choices), ("", "All images")], initial="test", required=False
    )


class StudyForm(forms.Form):
    """The data set and size of a study."""

    dataset = _dataset()
    per_disguise = forms.IntegerField(
        label="Probes for each synthetic disguise",
        min_value=0,
        max_value=5000,
        initial=50,
        help_text="On each of the two backgrounds. With 0, only the photos as they are.",
    )


class ModelUploadForm(forms.Form):
    """A model's file to upload."""

    file = forms.FileField(
        label="Safetensors file", widget=forms.FileInput({"accept": ".safetensors"})
    )
    name = forms.CharField(
        max_length=200, required=False, help_text="The name in its card, unless you give one."
    )
