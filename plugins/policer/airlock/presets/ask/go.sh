# shellcheck shell=sh
need go
export GOTOOLCHAIN=local
for url in $(go env GOPROXY | tr ',|' '  '); do
  case $url in
    direct | off | file:*) continue ;;
    *://*) ;;
    *) url=https://$url ;;
  esac
  say registry "$url"
  netrc "$url"
  # Large modules may be kept in a storage service. Go's own toolchain is such a module.
  say probe bucket "${url%/}/golang.org/toolchain/@v/v0.0.1-go1.21.0.linux-amd64.zip"
done
# The checksum database is NAME[+KEY] [URL].
go env GOSUMDB | while read -r name url; do
  [ "${name:-off}" = off ] || say registry "${url:-https://${name%%+*}}"
done
for name in GOPROXY GOSUMDB GONOSUMDB GONOPROXY; do
  [ -z "$(go env $name)" ] || say variable "$name=$(go env $name)"
done
