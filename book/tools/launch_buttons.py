"""A Sphinx extension: the links that the book can have once it knows its repository's address."""

import os
from typing import Any

from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, Any]:
    if repository := os.environ.get("REPOSITORY"):

        def name_it(app: Sphinx, page: str, source: list[str]) -> None:
            source[0] = source[0].replace("git clone REPOSITORY", f"git clone {repository}")

        app.connect("source-read", name_it)
        app.config.html_theme_options |= {
            "repository_url": repository,
            "repository_branch": os.environ.get("BRANCH") or "main",
            "use_repository_button": True,
            "launch_buttons": {
                "colab_url": "https://colab.research.google.com",
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        }
    return {"parallel_read_safe": True}
