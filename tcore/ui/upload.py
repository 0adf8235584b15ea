"""The user's uploaded file, which only that user's session can read."""

import hashlib
import os
import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Any
from weakref import WeakSet

import streamlit as st

from tcore.data import Table
from tcore.ui import state, text
from tcore.ui.cache import clear_private_cache
from tcore.ui.navigation import get_page
from tcore.ui.sessions import collect_garbage, release_uploaded_file
from tcore.utils import InputError, format_count
lazy from tcore.io import read_table

MEMORY_LIMIT_VARIABLE = "TCORE_UPLOAD_MEMORY_MB"
# Above the size of the largest file plus the largest table that the readers accept.
_DEFAULT_MEMORY_LIMIT_MB = 1_500
_MEGABYTE = 1 << 20


@dataclass(frozen=True, eq=False)
class Upload:
    """A file's bytes, the `read_table` options that the user has set, and the resulting table."""

    name: str
    content: bytes
    options: Mapping[str, Any]
    table: Table
    key: Hashable

    @cached_property
    def nbytes(self) -> int:
        return len(self.content) + int(self.table.frame.memory_usage(deep=True).sum())


@dataclass
class _UploadState:
    upload: Upload | None = None
    error_message: str | None = None
    # Part of the uploader's key, since only a new key empties that widget.
    widget_version: int = 0

    @property
    def widget_key(self) -> str:
        return f"file-{self.widget_version}"


_live_uploads = WeakSet[Upload]()
_admission_lock = threading.Lock()
# Bounds the temporary memory of the files that are being parsed.
_reader_slots = threading.Semaphore(2)


def get_upload() -> Upload | None:
    return _get_state().upload


def render_uploader() -> None:
    """Show the file box, and the reason if the last file or option was refused."""
    upload_state = _get_state()
    st.file_uploader(
        "Your file: CSV, Excel, Parquet and more",
        key=upload_state.widget_key,
        on_change=_handle_file_change,
        help="Drop it in as it came. TSV, ODS, JSON, Stata, SPSS, SAS and NumPy files work too. "
        "Nobody else sees it, and it is dropped about a minute after you leave.",
    )
    if upload_state.error_message:
        with st.container(key="upload-error", gap="xxsmall"):
            text.render_warning(upload_state.error_message)
            st.button("Dismiss", key="dismiss-error", type="tertiary", on_click=_dismiss_error)
    if upload_state.upload:
        label = f"Remove {text.escape_markdown(upload_state.upload.name)}"
        st.button(
            label,
            key="remove-upload",
            icon=":material/close:",
            type="tertiary",
            on_click=_remove_upload,
        )


def render_reading_notice(upload: Upload) -> None:
    """Show the file's ambiguities, and link to its other notes on the Data page."""
    table = upload.table
    for message in table.detected.ambiguities.values() if table.detected else ():
        text.render_warning(message)
    if table.notes:
        label = f"{format_count(len(table.notes), 'note')} on how it was read"
        st.page_link(get_page("data"), label=label, icon=":material/info:")


def load_upload(name: str, content: bytes, options: Mapping[str, Any]) -> bool:
    """Read `content` and make it the session's upload. Call this from a widget's callback.

    Returns False if it is refused. The previous upload is then kept, and `render_uploader` shows
    the reason.
    """
    upload_state = _get_state()
    previous = upload_state.upload
    try:
        _check_memory(name, len(content), previous)
        with _reader_slots:
            table = read_table(BytesIO(content), name=name, **options)
        key = (hashlib.sha256(content).digest(), name, repr(options))
        upload = Upload(name, content, options, table, key)
        with _admission_lock:
            _check_memory(name, upload.nbytes, previous)
            _live_uploads.add(upload)
    except InputError as error:
        upload_state.error_message = str(error)
        return False
    _replace_upload(upload)
    if previous is not None and previous.content is content:
        state.set_parameter("source", state.UPLOAD)
    else:
        state.set_source(state.UPLOAD)
    return True


def _remove_upload() -> None:
    _replace_upload(None)
    state.set_source(state.UPLOAD)


def _replace_upload(upload: Upload | None) -> None:
    """Set the session's upload, and drop every reference to the previous one."""
    upload_state = _get_state()
    upload_state.upload, upload_state.error_message = upload, None
    clear_private_cache()
    state.get_session().callbacks.clear()


def _handle_file_change() -> None:
    """Load the new file, and empty the file box.

    A box that kept its file would report the file's removal before a replacement arrives, which
    cannot be told from a click on its ✕. A refused replacement would then cost the user's data.
    """
    upload_state = _get_state()
    if file := st.session_state.get(upload_state.widget_key):
        load_upload(file.name, file.getvalue(), {})
        release_uploaded_file(file.file_id)
        upload_state.widget_version += 1


def _dismiss_error() -> None:
    _get_state().error_message = None


def _check_memory(name: str, size: int, replaced: Upload | None) -> None:
    """Raise InputError unless `size` bytes fit beside the uploads of all other sessions."""
    limit = int(os.environ.get(MEMORY_LIMIT_VARIABLE, _DEFAULT_MEMORY_LIMIT_MB)) * _MEGABYTE

    def get_available_size() -> int:
        return limit - sum(upload.nbytes for upload in _live_uploads if upload is not replaced)

    if size > get_available_size():
        collect_garbage()
    if size > (available_size := max(0, get_available_size())):
        raise InputError(
            f"{name} needs {size / _MEGABYTE:,.1f} MB, and {available_size / _MEGABYTE:,.1f} MB of "
            f"this server's {limit // _MEGABYTE:,} MB for uploads is free. Upload fewer rows or "
            "columns, or try again when other users have left."
        )


def _get_state() -> _UploadState:
    upload_state: _UploadState = st.session_state.setdefault("upload", _UploadState())
    return upload_state
