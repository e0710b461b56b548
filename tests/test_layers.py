"""Imports run one way through the package."""

import ast
from pathlib import Path

import autorec_lite

PACKAGE = Path(autorec_lite.__file__).parent
ORDER = ["data", "sparse", "training", "metrics", "models", "evaluation", "studies"]
ORDER += ["plots", "chapter", "cli"]


def test_no_module_imports_a_later_layer():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("autorec_lite."):
                assert ORDER.index(node.module.split(".")[1]) <= ORDER.index(layer), path
