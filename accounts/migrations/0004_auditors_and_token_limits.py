from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_more_actions"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="expires",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="scope",
            field=models.CharField(
                choices=[
                    ("all", "All that I may do"),
                    ("verify", "Only verifying"),
                    ("identify", "Only identifying"),
                ],
                default="all",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="user",
            name="role",
            field=models.CharField(
                choices=[
                    ("viewer", "Viewer"),
                    ("operator", "Operator"),
                    ("trainer", "Trainer"),
                    ("administrator", "Administrator"),
                    ("auditor", "Auditor"),
                ],
                default="viewer",
                max_length=20,
            ),
        ),
    ]
