name: autorec
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - torchdata=0.11
  - numba
  - pandas
  - scikit-learn
  - matplotlib-base
  - jupyter
  - jupyter-book>=1.0.4,<2
  - nbval
  - make
  - pip
  - pip:
      - -r requirements.txt
