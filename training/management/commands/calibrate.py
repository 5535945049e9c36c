"""`dfi calibrate`: fit a calibration file."""

from training.management.engine_command import engine_command

Command = engine_command("calibrate")
