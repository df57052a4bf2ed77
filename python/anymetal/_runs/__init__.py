"""Reports on a run of a program: how many kernels its processes launched, and what went wrong.

The processes share a folder, which a variable names. Each writes there as it goes, so one that is
killed loses nothing. A run within a run has its folder inside the outer one's, and counts for both.
"""

import os
import shutil
import tempfile
from pathlib import Path

from . import findings, launches, sarif

FOLDER_VARIABLE = "ANYMETAL_RUN_DIR"
_UNCOUNTED = "uncounted"


def join() -> None:
    """Makes this process a part of the run that the environment names, if that still goes on."""
    if folder := _current_folder():
        launches.count_in(folder)
        if (folder / findings.FOLDER).is_dir():
            findings.record_in(folder)


def note_uncounted(framework: str) -> None:
    """Says that a framework launches its kernels on Apple's Metal, out of our sight."""
    if folder := _current_folder():
        (folder / f"{framework}.{_UNCOUNTED}").touch()


def _current_folder() -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder) if folder and os.path.isdir(folder) else None


class Run:
    """Begins with this process, and takes in those that it starts."""

    def __init__(self, sarif_path: str | None) -> None:
        self._root = Path.cwd()
        self._process = os.getpid()
        self.sarif_path = self._root / sarif_path if sarif_path else None
        if self.sarif_path:
            # A path that cannot be written is found out first, and no old report is left there.
            self.sarif_path.write_bytes(b"")
        self._outer = _current_folder()
        self._folder = Path(tempfile.mkdtemp(prefix="anymetal-run-", dir=self._outer))
        if sarif_path or (self._outer and (self._outer / findings.FOLDER).is_dir()):
            (self._folder / findings.FOLDER).mkdir()
        os.environ[FOLDER_VARIABLE] = str(self._folder)
        join()

    @property
    def is_in_first_process(self) -> bool:
        return os.getpid() == self._process

    @property
    def launched_nothing(self) -> bool:
        return not launches.total(self._folder) and not self._uncounted()

    def summary(self) -> str:
        count = launches.total(self._folder)
        text = f"anymetal: {count:,} kernel launch{'' if count == 1 else 'es'}"
        if frameworks := self._uncounted():
            text += f", and any that {' and '.join(frameworks)} made on Apple's Metal"
        return text

    def end(self) -> None:
        try:
            if self.sarif_path:
                sarif.write(self.sarif_path, findings.read(self._folder), self._root)
        finally:
            if self._outer:
                os.environ[FOLDER_VARIABLE] = str(self._outer)
                join()
            else:
                os.environ.pop(FOLDER_VARIABLE, None)
                shutil.rmtree(self._folder, ignore_errors=True)

    def _uncounted(self) -> list[str]:
        return sorted({path.stem for path in self._folder.rglob(f"*.{_UNCOUNTED}")})
