"""``python -m volition`` is the ``volition`` command."""

from volition.cli import main

main()
