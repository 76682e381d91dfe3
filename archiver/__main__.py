"""Lets `python -m archiver` run the command."""

from archiver.cli import main

main()
