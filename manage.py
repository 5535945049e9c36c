#!/usr/bin/env python
"""The `dfi` command, from a checkout."""

from dfi_web.cli import main

if __name__ == "__main__":
    main()
