"""The kills of test_kills.py, with no request passed over."""

import os
import runpy
from pathlib import Path

os.environ["LATENT_KILL_STRIDE"] = "1"
runpy.run_path(str(Path(__file__).with_name("test_kills.py")), run_name="__main__")
