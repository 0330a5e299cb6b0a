"""A result folder's files, and the order of writes that lets a run be stopped at any moment.

Every file is written in a scratch folder, synced and then renamed into place. A chunk's receipt
goes in before its parts, so every part has a receipt, and a receipt counts only when all of its
parts are there and whole.
"""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from cogsweep.runners import manifest as manifests
from cogsweep.runners.chunks import Chunk
from cogsweep.runners.manifest import Header, read_manifest
from cogsweep.runners.paths import (
    CLAIMS,
    SUMMARY,
    is_complete,
    parts,
    report_files,
    sizes,
    whole_size,
)
from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.moments import pack, unpack

_NO_MOMENTS = np.zeros((3, 1, 1))
_LOCK = "cogsweep.lock"
# File managers leave these in any folder that they show, and macOS a ._ twin of each file.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Receipt(NamedTuple):
    chunk: Chunk
    moments: Floats
    over_items: bool | None


@dataclass(frozen=True)
class Folder:
    """A result folder that this run has to itself."""

    path: Path
    scratch: Path
    manifest: Header

    @property
    def is_complete(self) -> bool:
        return is_complete(self.path, self.manifest)

    @contextmanager
    def drafting(self) -> Iterator[dict[str, Path]]:
        """Where a worker writes each table's part. A cluster may run one chunk twice at once."""
        stem = uuid.uuid4().hex
        drafts = {table: self.scratch / f"{stem}-{table}" for table in self.manifest.tables}
        try:
            yield drafts
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def commit(
        self,
        chunk: Chunk,
        drafts: dict[str, Path],
        moments: Floats = _NO_MOMENTS,
        over_items: bool = False,
    ) -> None:
        receipt = self.scratch / f"{uuid.uuid4().hex}.npz"
        np.savez(
            receipt,
            spans=[(span.start, span.stop) for span in chunk],
            sizes=[draft.stat().st_size for draft in drafts.values()],
            moments=pack(moments),
            over_items=over_items,
            run=self.manifest.fingerprint,  # a power cut can undo the deletions of --overwrite
        )
        _move_in(receipt, _receipts(self.path) / f"{chunk.name}.npz")
        for table, draft in drafts.items():
            _move_in(draft, self.path / table / f"{chunk.name}.parquet")

    def recover(self) -> Iterator[Receipt]:
        """The finished chunks with their moments. Whatever is not whole is removed."""
        self._save(self.manifest.model_copy(update={"state": "running", "sizes": {}}))
        # A report would describe what the folder held before.
        for file in (self.path / SUMMARY, self.path / CLAIMS, *report_files(self.path)):
            file.unlink(missing_ok=True)
        for folder in (
            _receipts(self.path),
            *(self.path / table for table in self.manifest.tables),
        ):
            folder.mkdir(exist_ok=True)
        whole = set()
        for receipt in sorted(_receipts(self.path).glob("part-*.npz")):
            if found := _read_receipt(receipt, self.path, self.manifest, with_moments=True):
                whole.add(receipt.stem)
                yield found
            else:
                receipt.unlink()
        for table in self.manifest.tables:
            for part in parts(self.path, table):
                if part.stem not in whole:
                    part.unlink()

    def finish(self, drafts: list[Path]) -> None:
        for draft in drafts:
            _move_in(draft, self.path / draft.name)
        found = sizes(self.path, [*self.manifest.tables, *(draft.name for draft in drafts)])
        self._save(self.manifest.model_copy(update={"state": "complete", "sizes": found}))

    def keep_inputs(self, files: dict[str, bytes]) -> None:
        (self.path / "inputs").mkdir(exist_ok=True)
        for name, content in files.items():
            self._write(self.path / "inputs" / name, content)

    def _empty(self) -> None:
        """Remove what cogsweep wrote, and nothing that the user added."""
        self._save(self.manifest.model_copy(update={"state": "running", "sizes": {}}))
        ours = [self.path / SUMMARY, self.path / CLAIMS, *_receipts(self.path).glob("part-*.npz")]
        ours += [self.path / "inputs" / name for name in self.manifest.input_hashes]
        ours += [part for table in self.manifest.tables for part in parts(self.path, table)]
        for file in ours:
            file.unlink(missing_ok=True)
        for table in self.manifest.tables:
            with suppress(OSError):
                (self.path / table).rmdir()

    def _save(self, manifest: Header) -> None:
        self._write(self.path / manifests.FILE, manifest.model_dump_json(indent=2).encode())

    def _write(self, path: Path, content: bytes) -> None:
        (self.scratch / path.name).write_bytes(content)
        _move_in(self.scratch / path.name, path)


def finished_chunks(path: Path, manifest: Header) -> list[Chunk]:
    """What `Folder.recover` would find, with nothing changed."""
    found = (
        _read_receipt(file, path, manifest, False) for file in _receipts(path).glob("part-*.npz")
    )
    return [receipt.chunk for receipt in found if receipt]


def _receipts(path: Path) -> Path:
    return path / "state" / "receipts"


def _read_receipt(file: Path, path: Path, manifest: Header, with_moments: bool) -> Receipt | None:
    with (
        suppress(FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError),
        file.open("rb") as stream,
        np.load(stream) as content,
    ):
        written = (path / table / f"{file.stem}.parquet" for table in manifest.tables)
        is_whole = list(map(whole_size, written)) == content["sizes"].tolist()
        if is_whole and content["run"] == manifest.fingerprint:
            return Receipt(
                Chunk(*(range(*span) for span in content["spans"])),
                unpack(content["moments"]) if with_moments else _NO_MOMENTS,
                bool(content["over_items"]) if "over_items" in content else None,
            )
    return None


def out_path(out: str | Path | None, name: str) -> Path:
    return Path("runs", name) if out is None else Path(out).expanduser()


@contextmanager
def open_folder(path: Path, wanted: Header, overwrite: bool) -> Iterator[Folder]:
    """Take a new folder, or one that holds the same run. Any other is refused and left as it is."""
    check_folder(path, wanted, overwrite)
    state = path / "state"
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / _LOCK).acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"another run is writing to {path}; wait, or choose another --out"
        ) from None
    with lock:
        existing = check_folder(path, wanted, overwrite)  # another run may just have finished
        for abandoned in state.glob("scratch-*"):
            shutil.rmtree(abandoned)
        # Workers on a cluster have other working directories, and may be other users.
        home, scratch = path.resolve(), state.resolve() / f"scratch-{uuid.uuid4().hex}"
        scratch.mkdir()
        try:
            if existing and overwrite:
                Folder(home, scratch, existing)._empty()
            is_same = existing and not overwrite and existing.spec == wanted.spec
            yield Folder(home, scratch, existing if existing and is_same else wanted)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                mend = "Finished work is kept: make room, and the same command resumes it"
                raise UserError(f"the disk that holds {path} is full. {mend}") from error
            raise
        finally:
            # This also stops any worker that outlives the run from committing its chunk.
            shutil.rmtree(scratch, ignore_errors=True)


def check_folder(path: Path, wanted: Header, overwrite: bool) -> Header | None:
    """The folder's manifest, if it has one. Raises `UserError` if the run may not go there."""
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; choose another --out")
    existing = read_manifest(path)
    if existing is None and (path / "state" / _LOCK).exists() and (path / manifests.FILE).exists():
        raise UserError(f"{path / manifests.FILE} is damaged; restore it, or choose another --out")
    if existing is None and (foreign := _foreign_entries(path)):
        raise UserError(
            f"{path} holds something else ({foreign[0]}) and is not a result folder, so even "
            "--overwrite leaves it alone; choose a new or empty folder with --out"
        )
    if existing and not overwrite and (differences := existing.differences(wanted)):
        raise UserError(
            f"{path} holds a different run: {'; '.join(differences[:5])}. "
            "Choose another --out, or replace it with --overwrite"
        )
    for table in wanted.tables:
        if wrong := sorted({*path.glob(f"{table}/[!.]*.parquet")} - {*parts(path, table)}):
            raise UserError(
                f"{wrong[0]} would be read as rows of this run; move it out of {table}/"
            )
    return existing


def _foreign_entries(path: Path) -> list[str]:
    """What a folder without a manifest holds, beyond what a run makes before writing one."""
    entries = {entry.name for entry in path.glob("*") if not entry.name.startswith("._")} - _LITTER
    if (path / "state").is_dir():
        entries.remove("state")
        ours = (_LOCK, "scratch-", "._")
        entries |= {f"state/{e.name}" for e in path.glob("state/*") if not e.name.startswith(ours)}
    return sorted(entries)


def _move_in(draft: Path, path: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(path)
