from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_token"),
    ]

    operations = [
        migrations.AlterField(
            model_name="event",
            name="action",
            field=models.CharField(
                choices=[
                    ("searched", "Searched"),
                    ("outcome", "Outcome"),
                    ("enrolled", "Enrolled"),
                    ("changed", "Changed"),
                    ("gallery_changed", "Gallery changed"),
                    ("exported", "Exported"),
                    ("erased", "Erased"),
                    ("administered", "Administered"),
                    ("logged_in", "Logged in"),
                    ("login_failed", "Login failed"),
                    ("password_set", "Password set"),
                ],
                max_length=20,
            ),
        ),
    ]
