"""Detecting a file's format from its content, since extensions are often wrong."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from tcore.data import quote_text
from tcore.io._options import check_unpacked_size
from tcore.utils import InputError

SAVE_AS_HINT = "save the table as CSV, Excel or Parquet"

_SIGNATURES = {
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "npy": rb"\x93NUMPY",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xpt": rb"HEADER RECORD\*{7}LIB",
    # A comment or a code fence makes JSON invalid, which the parser then reports.
    "json": rb'(\xef\xbb\xbf)?((//|```).*\n)?\s*(\{\s*"|\[\s*[{\[])',
}
_UNSUPPORTED_SIGNATURES = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a compressed archive": rb"\x1f\x8b|BZh91|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a web page or XML": rb"(?i)<(!doctype|html|table|\?xml)",
    "a rich-text document": rb"\{\\rtf",
    "a SAS format catalog": rb"\0{12}\xc2\xea\x81\x63",
}
# The member that identifies each format that is a zip archive.
_ARCHIVE_MEMBERS = {
    "xlsx": r"(.*/)?workbook\d*\.xml",
    "ods": r"content\.xml",
    "npz": r".*\.npy",
    "sas7bdat": r".*\.sas7bdat",
}


def detect_format(content: bytes | memoryview) -> str:
    """Return the usual extension of the format of `content`, or "text"."""
    if not content:
        raise InputError("The file is empty: save or export it again.")
    if is_archive(content):
        return _detect_archive_format(bytes(content))
    for name, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return name
    for description, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, content):
            raise InputError(f"The file is {description}, not a table: {SAVE_AS_HINT}.")
    return "text"


def is_archive(content: bytes | memoryview) -> bool:
    return content[:4] in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def translate_errors(description: str, *error_types: type[BaseException]) -> Iterator[None]:
    """Raise `InputError`, with the library's reason, for a file that a library cannot parse."""
    # zipfile raises RuntimeError for a password and for an unsupported compression method.
    error_types += (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
    try:
        yield
    except InputError:
        raise
    except error_types as error:
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"The {description} cannot be parsed ({reason}): export a complete, unencrypted copy."
        ) from error


def _detect_archive_format(content: bytes) -> str:
    with translate_errors("workbook or archive"), zipfile.ZipFile(BytesIO(content)) as archive:
        check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
    for name, pattern in _ARCHIVE_MEMBERS.items():
        if any(re.fullmatch(pattern, member, re.IGNORECASE) for member in names):
            return name
    example = f", such as {quote_text(names[0])}" if names else ""
    raise InputError(
        f"The file is an archive of other files{example}: unpack it, or {SAVE_AS_HINT}."
    )
