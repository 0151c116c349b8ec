# shellcheck shell=bash
# The first release, built from this repository's history, for the tests of upgrading and for the
# benchmarks. A tarball or a shallow clone has no such history, and then nothing is built.
# shellcheck disable=SC2154 # tests/fetch sets $here
history=(git -c safe.directory='*' -C "$here/..")
if "${history[@]}" cat-file -e '647cd9a^{commit}' 2>/dev/null; then
  mkdir src
  "${history[@]}" archive 647cd9a | tar -x -C src
  (cd src && autoreconf --install && ./configure --prefix="${PWD%/src}/prefix" CFLAGS=-O2 &&
    make --jobs="$(nproc)" install) >build.log 2>&1
  rm -rf src
fi
