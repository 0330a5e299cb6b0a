"""Reads users' files into memory."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

from cogsweep.simcore.errors import UserError


def read_bytes(path: Path, megabytes: int) -> bytes:
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    if path.stat().st_size > megabytes * 10**6:
        raise UserError(f"{path} is larger than the limit of {megabytes:,} MB")
    return path.read_bytes()


def decode(content: bytes) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or the Windows-1252 that Excel writes."""
    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
