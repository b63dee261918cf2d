channels:
  - conda-forge
dependencies:
  - python=3.12
  - nodejs=22 # only to build the interface
  - pip
