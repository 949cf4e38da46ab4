"""``python -m wardseg`` is the ``wardseg`` command."""

import sys

from .cli import main

sys.exit(main())
