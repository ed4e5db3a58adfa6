"""`python -m tncompile`."""

import sys

from tncompile.cli import main

sys.exit(main())
