"""The bytes of a file that may be compressed, or a member of a zip archive."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from jccopt.core.errors import InputError

# Not Arrow's codecs: they lack xz, and refuse the padding that gzip and bzip2 themselves allow after the data.
_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
MOST_MEMBERS_SHOWN = 20  # keeps an error to a few lines


class Unpacked(NamedTuple):
    suffix: str  # in lower case, and without that of the compression
    content: bytes


def unpack(path: Path) -> Unpacked:
    """A zip archive's member is named as if the archive were a folder."""
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            with _decompressing():
                return _read_member(archive, path.relative_to(archive).as_posix())
    suffix = path.suffix.lower()
    content = path.read_bytes()
    if suffix not in _DECOMPRESS:
        return Unpacked(suffix, content)
    with _decompressing():
        return Unpacked(Path(path.stem).suffix.lower(), _DECOMPRESS[suffix](content))


@contextmanager
def _decompressing() -> Iterator[None]:
    """Each codec has its own errors for a file that is cut, damaged or of another format."""
    try:
        yield
    except InputError:
        raise
    except (EOFError, OSError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"The compressed file cannot be opened: {error}.") from None


def _read_member(archive: Path, member: str) -> Unpacked:
    """`member` is "." where only the archive was named."""
    with zipfile.ZipFile(archive) as opened:
        members = [name for name in opened.namelist() if _is_users_file(name)]
        named = [name for name in members if member in (".", name, Path(name).name)]
        if len(named) != 1:
            shown = ", ".join(members[:MOST_MEMBERS_SHOWN])
            raise InputError(f"Name one file of the archive, as {archive}/NAME. It holds: {shown}.")
        return Unpacked(Path(named[0]).suffix.lower(), opened.read(named[0]))


def _is_users_file(name: str) -> bool:
    """Not a folder, nor what macOS adds to an archive."""
    return not name.endswith(("/", ".DS_Store")) and "__MACOSX" not in name
