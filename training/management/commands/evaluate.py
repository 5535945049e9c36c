"""`dfi evaluate`: measure a keypoint model."""

from training.management.engine_command import engine_command

Command = engine_command("evaluate")
