"""Start each notebook with a cell that installs the package, for the copies that Colab opens.

Usage: install_cell.py REPOSITORY COMMIT NOTEBOOK...
"""

import sys
from pathlib import Path

import nbformat

CELL = """\
# Installs the book's package, unless it is there already.
import subprocess
import sys
from importlib.util import find_spec

if find_spec("autorec_lite") is None:
    package = {requirement!r}
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", package], check=True)"""


def add_install_cell(path: Path, repository: str, commit: str) -> None:
    notebook = nbformat.read(path, 4)
    source = CELL.format(requirement=f"autorec-lite[plots] @ git+{repository}@{commit}")
    notebook.cells.insert(1, nbformat.v4.new_code_cell(source, id="install"))  # below the title
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[3:]:
        add_install_cell(Path(name), *sys.argv[1:3])
