name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
  BRANCH: launch # what the Colab and Binder buttons open

jobs:
  test:
    runs-on: ubuntu-latest # its Chrome serves the browser test
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install PyTorch without CUDA
        run: |
          python -m venv --upgrade-deps .venv
          .venv/bin/pip install "$(grep '^torch==' requirements.txt)" --index-url https://download.pytorch.org/whl/cpu
      - run: make lint
      - run: make test
      - run: make book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: book/_build/html

  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Push notebooks that install the package
        run: |
          pip install nbformat
          python book/tools/install_cell.py "$REPOSITORY" "$GITHUB_SHA" notebooks/*.ipynb
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --all --message "Add an install cell to each notebook"
          git push --force origin "HEAD:refs/heads/$BRANCH"
      - id: pages
        uses: actions/deploy-pages@v5
