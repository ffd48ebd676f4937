"""The package measures itself: see __main__.py."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))  # For the simulators in training/.
