"""Invalid input ends a command with one line and exit status 2."""

import codecs
import io
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from tcore.cli._output import sanitize_terminal_text
from tcore.utils import InputError


def _transliterate(error: UnicodeError) -> tuple[str, int]:
    """Spell out the Greek letters that an encoding lacks, and escape any other character."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[3].lower(), error.start + 1
    return "-" if character == "−" else ascii(character)[1:-1], error.start + 1


codecs.register_error("tcore.transliterate", _transliterate)


class InvalidInputError(click.ClickException):
    exit_code = 2


class ConciseErrorGroup(click.Group):
    """Reports `InputError` and click's usage errors without a traceback or usage text."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # A legacy encoding, such as cp1252 on Windows, has no Greek letters.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="tcore.transliterate")
        return super().main(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _convert_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _convert_errors():
            return super().invoke(ctx)


@contextmanager
def _convert_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InvalidInputError(sanitize_terminal_text(str(error))) from None
    except click.UsageError as error:
        raise InvalidInputError(sanitize_terminal_text(error.format_message())) from None
