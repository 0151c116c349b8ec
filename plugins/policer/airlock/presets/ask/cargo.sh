# shellcheck shell=sh
need cargo
# `cargo config` is not stable yet, and this variable lets a stable cargo run it.
RUSTC_BOOTSTRAP=1 cargo -Z unstable-options config get >settings
credentials=${CARGO_HOME:-$HOME/.cargo}/credentials.toml
[ ! -r "$credentials" ] || awk '
  { sub(/\r$/, "") }
  /^\[/ { gsub(/[][" ]/, ""); section = $0 }
  sub(/^ *token *= */, "") { print section ".token = " $0 }' "$credentials" >>settings

# The environment's value for a key, or else that of the files.
value() {
  printenv "CARGO_$(say "$1" | tr 'a-z.-' 'A-Z__')" ||
    KEY="$1 = " awk 'index($0, ENVIRON["KEY"]) == 1 { value = $0 }
      END { sub(/^[^=]*= *./, "", value); sub(/. *$/, "", value); print value }' settings
}

# sparse_index URL [TOKEN]
sparse_index() {
  say registry "${1#sparse+}"
  [ -z "${2:-}" ] || say credential raw "$2"
  say probe '"dl"' "${1#sparse+}config.json"
}

# With no mirror, cargo names its own index only in the log of a download. This proxy's scheme does
# not exist, so the download fails before it makes any connection.
if [ -z "$(value source.crates-io.replace-with)" ]; then
  printf '[package]\nname="a"\nversion="0.0.0"\n[lib]\npath="a.rs"\n[dependencies]\nb="1"\n[workspace]\n' >Cargo.toml
  url=$(CARGO_HOME=$PWD/home CARGO_HTTP_PROXY=none://none CARGO_NET_RETRY=0 CARGO_NET_OFFLINE=false \
    CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse CARGO_LOG=network=debug no_proxy='' NO_PROXY='' \
    cargo generate-lockfile 2>&1 |
    sed -n 's|.*\(https://[^ ]*/\)config\.json.*|\1|p' | sed q)
  [ -z "$url" ] || sparse_index "$url"
fi

grep -E '^(source\.[^ ]*\.(replace-with|registry)|registry\.default) = ' settings | lines
sed -n 's/^source\.[^ ]*\.registry = "\(sparse+.*\)"$/\1/p' settings | while read -r url; do
  sparse_index "$url"
done
{
  sed -n 's/^registries\.\([^.]*\)\.index = .*/\1/p' settings
  env | sed -n 's/^CARGO_REGISTRIES_\([A-Z0-9_]*\)_INDEX=.*/\1/p' | tr 'A-Z_' 'a-z-'
} | sort -u | while read -r name; do
  url=$(value "registries.$name.index")
  token=$(value "registries.$name.token")
  say line "registries.$name.index = \"$url\""
  [ "$url" = "${url#sparse+}" ] || sparse_index "$url" "$token"
  if [ "$token" ]; then
    # A registry that asks for a token makes cargo insist on having one.
    say line "registries.$name.token = \"added-by-airlock\""
    say line "registries.$name.credential-provider = \"cargo:token\""
  fi
done
