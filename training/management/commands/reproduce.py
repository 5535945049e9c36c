"""`dfi reproduce`: run the paper's experiments."""

from training.management.engine_command import engine_command

Command = engine_command("reproduce")
