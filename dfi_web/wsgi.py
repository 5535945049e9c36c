"""The WSGI application, for a server of your own. `dfi serve` brings one."""

import os

from django.core.wsgi import get_wsgi_application

from dfi_web.common import datadir

datadir.prepare()
os.environ["DJANGO_SETTINGS_MODULE"] = "dfi_web.settings"
application = get_wsgi_application()
