"""Files that are written whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes a file's place only if the block finishes."""
    destination = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".cvxmatch-", dir=destination.parent) as folder:
        draft = Path(folder, path.name.lower())
        yield draft
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
