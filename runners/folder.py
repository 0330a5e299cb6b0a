"""A result folder's files, and the order of writes that lets a run be stopped at any moment.

Every file is written in a scratch folder, synced and then renamed into place. A chunk's receipt
goes in before its parts, so every part has a receipt, and a receipt counts only when all of its
parts are there and whole.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from cogsweep.runners import manifest as manifests
from cogsweep.runners.chunks import Chunk
from cogsweep.runners.manifest import Header, read_manifest
from cogsweep.runners.paths import CLAIMS, SUMMARY, damaged, parts, sizes, whole_size
from cogsweep.simcore.arrays import Floats
from cogsweep.simcore.errors import UserError
from cogsweep.simcore.moments import pack, unpack

_NO_MOMENTS = np.zeros((3, 1, 1))
_LOCK = "cogsweep.lock"
# File managers leave these in any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Folder:
    """A result folder that this run has to itself."""

    path: Path
    scratch: Path
    manifest: Header

    @property
    def _receipts(self) -> Path:
        return self.path / "state" / "receipts"

    @property
    def is_complete(self) -> bool:
        return self.manifest.state == "complete" and not damaged(self.path, self.manifest)

    def draft(self, table: str, chunk: Chunk) -> Path:
        """Where a worker writes a part before `commit`."""
        return self.scratch / f"{table}-{chunk.name}.parquet"

    def commit(self, chunk: Chunk, moments: Floats = _NO_MOMENTS) -> None:
        drafts = {table: self.draft(table, chunk) for table in self.manifest.tables}
        receipt = self.scratch / f"{chunk.name}.npz"
        np.savez(
            receipt,
            spans=[(span.start, span.stop) for span in chunk],
            sizes=[draft.stat().st_size for draft in drafts.values()],
            moments=pack(moments),
            run=self.manifest.fingerprint,  # a power cut can undo the deletions of --overwrite
        )
        _move_in(receipt, self._receipts / receipt.name)
        for table, draft in drafts.items():
            _move_in(draft, self.path / table / f"{chunk.name}.parquet")

    def recover(self) -> Iterator[tuple[Chunk, Floats]]:
        """The finished chunks with their moments. Whatever is not whole is removed."""
        self._save(self.manifest.model_copy(update={"state": "running", "sizes": {}}))
        for name in (SUMMARY, CLAIMS):
            (self.path / name).unlink(missing_ok=True)
        for folder in (self._receipts, *(self.path / table for table in self.manifest.tables)):
            folder.mkdir(exist_ok=True)
        whole = set()
        for receipt in sorted(self._receipts.glob("*.npz")):
            if found := self._read_receipt(receipt):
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

    def _read_receipt(self, receipt: Path) -> tuple[Chunk, Floats] | None:
        with (
            suppress(FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError),
            receipt.open("rb") as file,
            np.load(file) as content,
        ):
            written = (self.path / t / f"{receipt.stem}.parquet" for t in self.manifest.tables)
            is_whole = list(map(whole_size, written)) == content["sizes"].tolist()
            if is_whole and content["run"] == self.manifest.fingerprint:
                return Chunk(*(range(*span) for span in content["spans"])), unpack(
                    content["moments"]
                )
        return None

    def _empty(self) -> None:
        """Remove what cogsweep wrote, and nothing that the user added."""
        self._save(self.manifest.model_copy(update={"state": "running", "sizes": {}}))
        ours = [self.path / SUMMARY, self.path / CLAIMS, *self._receipts.glob("*.npz")]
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
        scratch = Path(tempfile.mkdtemp(prefix="scratch-", dir=state))
        try:
            if existing and overwrite:
                Folder(path, scratch, existing)._empty()
            yield Folder(path, scratch, existing if existing and not overwrite else wanted)
        finally:
            # This also stops any worker that outlives the run from committing its chunk.
            shutil.rmtree(scratch, ignore_errors=True)


def check_folder(path: Path, wanted: Header, overwrite: bool) -> Header | None:
    """The folder's manifest, if it has one. Raises `UserError` if the run may not go there."""
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file; choose another --out")
    existing = read_manifest(path)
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
        for stray in {*path.glob(f"{table}/*.parquet")} - {*parts(path, table)}:
            raise UserError(f"{stray} would be read as rows of this run; move it out of {table}/")
    return existing


def _foreign_entries(path: Path) -> list[str]:
    """What a folder without a manifest holds, beyond what a run makes before writing one."""
    entries = {entry.name for entry in path.glob("*")} - _LITTER
    if (path / "state").is_dir():
        entries.remove("state")
        ours = (_LOCK, "scratch-")
        entries |= {f"state/{e.name}" for e in path.glob("state/*") if not e.name.startswith(ours)}
    return sorted(entries)


def _move_in(draft: Path, path: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    draft.replace(path)
