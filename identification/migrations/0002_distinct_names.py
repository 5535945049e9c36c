from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("identification", "0001_initial")]

    operations = [
        migrations.RenameModel("Gallery", "NamedGallery"),
        migrations.RenameModel("Face", "ProbeFace"),
        migrations.RenameModel("Template", "StoredTemplate"),
        migrations.RenameModel("Candidate", "StoredCandidate"),
        migrations.RenameModel("Service", "ServingState"),
    ]
