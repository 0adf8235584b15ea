"""What the reader of delimited text must know about all of a file's bytes."""

from typing import NamedTuple

import numpy as np

lazy from tcore.io._csv_tokenizer import count_special_bytes

# Below this size, loading the compiled loops costs more than they save.
MIN_SCANNED_BYTES = 2**20


class ByteSummary(NamedTuple):
    """`line_count` counts the lines that end in LF, CRLF or CR, and an unterminated last one."""

    line_count: int
    is_ascii: bool
    has_backslash: bool


def summarize_bytes(text: bytes | memoryview) -> ByteSummary:
    if len(text) < MIN_SCANNED_BYTES:
        text = bytes(text)
        return ByteSummary(len(text.splitlines()), text.isascii(), b"\\" in text)
    break_count, non_ascii_count, backslash_count = count_special_bytes(np.frombuffer(text, "u1"))
    is_ascii = non_ascii_count == 0 and text[-1] < 0x80
    return ByteSummary(1 + break_count, is_ascii, backslash_count > 0 or text[-1] == ord("\\"))
