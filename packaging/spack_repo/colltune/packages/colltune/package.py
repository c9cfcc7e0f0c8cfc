"""For Spack 1.0 and later: spack repo add packaging/spack_repo/colltune && spack install colltune"""

from pathlib import Path

from spack.package import Executable, Prefix, Spec, depends_on, license, version
from spack_repo.builtin.build_systems.generic import Package


class Colltune(Package):  # type: ignore[misc]  # Spack's own types are not in sight.
    """An autotuner for the collectives of unmodified MPI programs."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("MIT")

    version("main", branch="main")

    # No MPI is named: the library finds the one that a program has loaded.
    depends_on("c", type="build")
    depends_on("rust@1.89:", type="build")

    sanity_check_is_file = ["bin/colltune", "lib/libcolltune.so"]

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable("cargo")("build", "--release", "--locked", "--target-dir", "target")
        Executable("./scripts/install-built")("target/release", prefix)
