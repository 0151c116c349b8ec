#!/bin/sh
# This is `git` inside a sandbox that has a protected repository. It runs the real git, with the
# library that lets it write the config, and refuses a switch that would be left half done.
share=/run/copilot_here

git='' rest=$PATH:
while [ -n "$rest" ] && [ -z "$git" ]; do
  candidate=${rest%%:*}/git rest=${rest#*:}
  # shellcheck disable=SC3013 # every shell has -ef
  [ ! -f "$candidate" ] || [ ! -x "$candidate" ] || [ "$candidate" -ef "$share/bin/git" ] ||
    git=$candidate
done
if [ -z "$git" ]; then
  echo "git: command not found; use an image that has git" >&2
  exit 127
fi

# The library for this machine, unless the image is for the other architecture.
library=$share/git/config-writer-native.so
if [ -e /lib64/ld-linux-x86-64.so.2 ] || [ -e /lib/ld-musl-x86_64.so.1 ]; then
  [ -e /lib/ld-linux-aarch64.so.1 ] || library=$share/git/config-writer-amd64.so
elif [ -e /lib/ld-linux-aarch64.so.1 ] || [ -e /lib/ld-musl-aarch64.so.1 ]; then
  library=$share/git/config-writer-arm64.so
fi

if [ -s "$share/git/read-only" ]; then
  sh "$share/git/check-switch" "$git" "$@" </dev/null || exit
fi
if [ -e "$library" ] && [ "${LD_PRELOAD#*"$library"}" = "$LD_PRELOAD" ]; then
  export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$library"
  # A hook may run tests that were built with AddressSanitizer, which objects to any preloading.
  export ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
fi
exec "$git" "$@"
