"""`python -m injectlab`."""

from injectlab.commands.cli import main

raise SystemExit(main())
