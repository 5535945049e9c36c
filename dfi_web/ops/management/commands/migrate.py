from typing import Any

from django.core.management.commands import migrate

from dfi_web.ops import sequences


class Command(migrate.Command):
    """Django's command, but no id is given out twice afterwards.

    To alter a table on SQLite, Django copies it, and the copy counts on from its highest row.
    """

    def handle(self, *args: Any, **options: Any) -> None:
        last_ids = sequences.read()
        for old, new in sequences.renames():
            if old in last_ids:
                last_ids.setdefault(new, last_ids[old])
        try:
            super().handle(*args, **options)
        finally:
            sequences.raise_to(last_ids)
