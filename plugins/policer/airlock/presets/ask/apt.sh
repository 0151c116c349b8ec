# shellcheck shell=sh
need apt-get
# shellcheck disable=SC2016 # apt expands this
apt-get indextargets --no-release-info --format '$(REPO_URI)' >sources
eval "$(apt-config shell logins Dir::Etc::netrc/f more_logins Dir::Etc::netrcparts/d)"
sort -u sources | while read -r url; do
  case $url in
    mirror+file:*) grep -o '^http[^[:space:]]*' "$(say "${url#mirror+file:}" | sed 's|/$||')" ;;
    http*) say "$url" ;;
  esac
done | while read -r url; do
  say registry "$url"
  find "${logins:-}" "${more_logins:-}" -type f 2>/dev/null | while read -r file; do
    netrc "$url" "$file"
  done
done
# apt reads none of the variables that name a CA.
say line 'Acquire::https::CaInfo "/run/copilot_here/airlock/ca.pem";'
