"""Puts a trained model folder in the place of a shipped one.

python scripts/ship.py FOLDER NAME [--generator-from base]
"""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from dialcoref.model.store.folder import SHIPPED, ModelFolder, write_manifest


def ship(source: ModelFolder, target: Path, generator_from: str | None = None) -> None:
    """Only what the model needs is copied, so no checkpoints."""
    manifest, networks = source.manifest, [source.resolver, source.layers]
    if lender := generator_from or manifest.generator_from:
        manifest = replace(manifest, generator=None, rewriter=None, generator_from=lender)
    else:
        networks += [source.generator, source.rewriter]
    with TemporaryDirectory() as passing:
        source.copy_to(staged := Path(passing, target.name), *networks)
        write_manifest(manifest, staged)
        ModelFolder.open(staged)  # What does not open replaces nothing.
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(staged, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name")
    parser.add_argument("--generator-from", help="Use this shipped model's, and copy none.")
    given = parser.parse_args()
    ship(ModelFolder.open(given.folder), SHIPPED / given.name, given.generator_from)
