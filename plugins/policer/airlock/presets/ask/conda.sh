# shellcheck shell=sh
for client in conda mamba micromamba ''; do
  [ "$client" ] || no_client
  ! has "$client" || break
done
# Each channel is listed with the URL of every platform, of which noarch is always one.
"$client" info --json >info.json
channels=$(grep -o '"http[^"]*/noarch"' info.json | sed 's|^"||; s|/noarch"$||' | awk '!seen[$0]++')
for url in $channels; do
  say registry "$url"
  netrc "$url"
  say probe redirect "$url/noarch/repodata.json"
done
# shellcheck disable=SC2086 # one word for each channel
say variable "CONDA_CHANNELS=$(say $channels | tr ' ' ,)"
say variable CONDA_SSL_VERIFY=/run/copilot_here/airlock/ca.pem
say variable MAMBA_SSL_VERIFY=/run/copilot_here/airlock/ca.pem
