"""`python -m doorstep.cli`, which is how the app runs a command."""

from doorstep.cli import main

main()
