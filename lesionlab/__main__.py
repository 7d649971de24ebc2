"""`python -m lesionlab`, which is the `lesionlab` command."""

from lesionlab.cli import main

main()
