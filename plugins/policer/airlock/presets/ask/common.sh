# shellcheck shell=sh
# Each other script here asks one package manager which registries the user has. It runs after this
# one, in an empty folder, and prints these lines:
#
#   registry URL             fetching below this URL is allowed; it may hold USER:PASSWORD@
#   credential KIND VALUE    for that registry; KIND is Bearer, Basic, password (USER:PASSWORD) or raw
#   probe MARKER URL...      pages of that registry that show its download host: see probe.c
#   variable NAME=VALUE      for the client in the sandbox; any USER:PASSWORD@ is taken out
#   line TEXT                the same, for the preset's settings file
#
# It prints only "no client" if the client is not installed.
set -euf
export LC_ALL=C NO_COLOR=1

has() { command -v "$1" >/dev/null; }
no_client() {
  echo no client
  exit
}
need() { has "$1" || no_client; }
say() { printf '%s\n' "$*"; }
lines() { sed 's/^/line /'; }
host_of() { say "$1" | sed 's|^[a-z+]*://||; s|/.*||; s|.*@||'; }

# netrc URL [FILE]: prints the credential that a netrc file has for the URL's host.
netrc() {
  netrc_file=${2:-${NETRC:-$HOME/.netrc}}
  [ -r "$netrc_file" ] || return 0
  tr -s ' \t\r' '\n' <"$netrc_file" | HOST=$(host_of "$1") awk '
    BEGIN { host = bare = ENVIRON["HOST"]; sub(/:[0-9]+$/, "", bare) }
    key == "machine" { sub(/^https:\/\//, ""); sub(/\/.*/, ""); ours = $0 == host || $0 == bare }
    key == "login" && ours { login = $0 }
    key == "password" && ours { print "credential password " login ":" $0; exit }
    !key && $0 == "default" { ours = 0 }
    { key = !key && /^(machine|login|password|account)$/ ? $0 : "" }'
}
