"""The scripts' command lines."""

import argparse


def parser_for(description: str | None) -> argparse.ArgumentParser:
    """Make a parser whose `--help` opens with a script's docstring."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
