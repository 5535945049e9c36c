"""The WSGI application, for a server of your own. `dfi serve` brings one."""

import os

from dfi_web.common import datadir
from dfi_web.common.handler import Handler

datadir.prepare()
os.environ["DJANGO_SETTINGS_MODULE"] = "dfi_web.settings"
application = Handler()
