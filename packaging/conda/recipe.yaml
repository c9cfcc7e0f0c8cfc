# Builds the checkout that holds it: rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: colltune
  version: "0.3.0"

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cargo build --release --locked
    - scripts/install-built "target/${CARGO_BUILD_TARGET:-}/release" "$PREFIX"

# No MPI is named: the library finds the one that a program has loaded.
requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - ${{ compiler('rust') }}

tests:
  - script:
      - colltune presets
      - test -f "$PREFIX/lib/libcolltune.so"

about:
  summary: An autotuner for MPI collectives
  license: MIT
  # Those of the crates that are built in are in share/doc/colltune/THIRD-PARTY-LICENSES.
  license_file: LICENSE
