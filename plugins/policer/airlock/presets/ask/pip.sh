# shellcheck shell=sh
if has pip3; then
  set -- pip3
elif has pip; then
  set -- pip
elif python3 -c 'import pip' 2>/dev/null; then
  set -- python3 -m pip
else
  no_client
fi
"$@" config list >settings

# The value of a key in the strongest section that has it.
value() {
  for section in :env: install global; do
    sed -n "s/^$section\\.$1='\\(.*\\)'\$/\\1/p" settings
  done | sed 's/\\n/ /g; q'
}

index=$(value index-url)
extra=$(value extra-index-url)
[ "$index" ] || index=$(COLUMNS=500 "$@" install --help | sed -n 's/.*--index-url.*(default \([^)]*\)).*/\1/p')
for url in $index $extra; do
  say registry "$url"
  netrc "$url"
  say probe href "${url%/}/pip/" "${url%/}/"
done
say variable "PIP_INDEX_URL=$index"
say variable "UV_INDEX_URL=$index"
[ -z "$extra" ] || say variable "PIP_EXTRA_INDEX_URL=$extra"
[ -z "$extra" ] || say variable "UV_EXTRA_INDEX_URL=$extra"
[ -z "$(value trusted-host)" ] || say variable "PIP_TRUSTED_HOST=$(value trusted-host)"
