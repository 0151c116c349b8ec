# shellcheck shell=sh
need go
export GOTOOLCHAIN=local
# Go lets a proxy leave its scheme out. It is put in, since a login is found only after one.
proxies=$(go env GOPROXY | tr -d ' \t' | sed 's/[,|]/ & /g' | awk '{
  for (i = 1; i <= NF; i++)
    printf "%s%s", $i ~ /^([,|]|direct|off)$|^\/|:\// ? "" : "https://", $i }')
[ -z "$proxies" ] || say variable "GOPROXY=$proxies"
for url in $(say "$proxies" | tr ',|' '  '); do
  case $url in
    http://* | https://*) ;;
    *) continue ;;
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
for name in GOSUMDB GONOSUMDB GONOPROXY; do
  [ -z "$(go env $name)" ] || say variable "$name=$(go env $name)"
done
