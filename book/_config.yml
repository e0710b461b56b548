title: Autoencoder Recommenders
author: The Autoencoder Recommenders authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", "book/_build"]

execute:
  execute_notebooks: "off" # `make notebooks` stores the outputs, and `make test` runs the code

parse:
  myst_enable_extensions: [dollarmath] # without linkify, which takes "Last.fm" for an address

sphinx:
  local_extensions:
    launch_buttons: tools
  config:
    extensions: # listed in full to leave out sphinx_thebe, whose script fails on every page
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments # unused, but jupyter-book configures it
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline # maths with no network
      - launch_buttons
    default_role: code # backticks in docstrings
    autodoc_typehints: none
    autodoc_member_order: bysource
    napoleon_use_param: false
    add_module_names: false
    toc_object_entries_show_parents: hide
    myst_heading_anchors: 2 # links to a section work here as on GitHub
    nb_merge_streams: true
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_theme_options:
      navbar_persistent: [] # or the search bar is drawn twice
