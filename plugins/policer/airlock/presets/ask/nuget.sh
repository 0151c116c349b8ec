# shellcheck shell=sh
need dotnet
DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 dotnet nuget list source --format short >sources
say line '<configuration><packageSources><clear/>'
# An enabled source's line starts with E.
tr -d '\r' <sources | sed -n 's/^E[A-Z]* \(https\{0,1\}:.*\)/\1/p' | while read -r url; do
  say registry "${url%index.json}"
  netrc "$url"
  say probe '"@id"' "$url"
  text=$(say "$url" | sed 's/&/\&amp;/g; s/</\&lt;/g; s/"/\&quot;/g')
  say line "<add key=\"$text\" value=\"$text\"/>"
done
say line '</packageSources></configuration>'
