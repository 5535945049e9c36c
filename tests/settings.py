import atexit
import os
import shutil
import tempfile
from pathlib import Path

# The tests never touch a real site, and use the OpenCV Zoo models only when they ask for them.
ZOO = Path(os.environ.get("DFI_MODEL_DIR") or "../shared/models").resolve()
_folder = tempfile.mkdtemp(prefix="dfi-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("DFI_")]:
    del os.environ[_name]
os.environ |= {"DFI_DATA_DIR": _folder, "DFI_MODEL_DIR": _folder, "DFI_DEVICE": "cpu"}

from dfi_web.settings import *  # noqa: E402, F403
from dfi_web.settings import DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
