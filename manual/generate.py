#!/usr/bin/env python3
"""Writes the manual page and the completion scripts from a built callsift's own help.

Usage: generate.py CALLSIFT MANUAL BASH ZSH FISH
"""
import sys
from pathlib import Path

from completion import bash, fish, zsh
from help_text import read_help
from manual_page import manual_page

if __name__ == "__main__":
    help = read_help(str(Path(sys.argv[1]).resolve()))
    for output, write in zip(sys.argv[2:], (manual_page, bash, zsh, fish), strict=True):
        Path(output).write_text(write(help), "utf-8")
