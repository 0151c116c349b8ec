# shellcheck shell=sh
# Maven's debugging output lists an empty project's repositories, with the mirrors applied.
need mvn
mkdir .mvn
say '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>' \
  '<version>1</version></project>' >pom.xml
mvn --batch-mode --offline -X validate >log || {
  grep ERROR log >&2
  exit 1
}
settings=$(sed -n 's/.*Reading user settings from //p' log | sed q)

# Prints the credential of the <server> with this ID. One that is encrypted is left out.
server() {
  [ -r "$settings" ] || return 0
  tr -d '\r\n' <"$settings" | ID=$1 awk '
    function field(text, name,    value, variable) {
      if (!match(text, "<" name ">[^<]*")) return ""
      value = substr(text, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
      gsub(/^[ \t]+|[ \t]+$/, "", value)
      if (value ~ /^\$\{env\.[A-Za-z0-9_]+\}$/) return ENVIRON[substr(value, 7, length(value) - 7)]
      gsub(/&lt;/, "<", value); gsub(/&gt;/, ">", value); gsub(/&amp;/, "\\&", value)
      return value
    }
    {
      while ((start = index($0, "<!--")) && (end = index(substr($0, start), "-->")))
        $0 = substr($0, 1, start - 1) substr($0, start + end + 2)
      for (i = split($0, servers, "<server>"); i > 1; i--) {
        sub(/<\/server>.*/, "", servers[i])
        password = field(servers[i], "password")
        if (field(servers[i], "id") == ENVIRON["ID"] && password != "" && password !~ /^\{.*\}$/)
          print "credential password " field(servers[i], "username") ":" password
      }
    }'
}

xml() { say "$1" | sed 's/&/\&amp;/g; s/</\&lt;/g'; }

# Each is "ID (URL, LAYOUT, POLICY)".
grep 'Repositories (' log | grep -o '[^[ ]* (http[^,]*,[^)]*)' | grep -v 'blocked)' |
  sed 's/ (/ /; s/,.*//' | awk '!seen[$0]++' >repositories
while read -r id url; do
  say registry "$url"
  server "$id"
done <repositories

say line '<settings><mirrors>'
sed -n 's/.*Using mirror \([^ ]*\) (\([^)]*\)) for \([^ ]*\) .*/\1 \2 \3/p' log | sort -u |
  while read -r id url original; do
    # A mirror of everything stays one, so that it covers a project's own repositories too.
    ! grep -qs '<mirrorOf> *\(external:\)\?\* *<' "$settings" || original='*'
    say line "<mirror><id>$(xml "$id")</id><url>$(xml "$url")</url>" \
      "<mirrorOf>$(xml "$original")</mirrorOf></mirror>"
  done | awk '!seen[$2]++'
say line '</mirrors><profiles><profile><id>airlock</id>'
for kind in repositor pluginRepositor; do
  say line "<${kind}ies>"
  while read -r id url; do
    say line "<${kind}y><id>$(xml "$id")</id><url>$(xml "$url")</url></${kind}y>"
  done <repositories
  say line "</${kind}ies>"
done
say line '</profile></profiles><activeProfiles><activeProfile>airlock</activeProfile>'
say line '</activeProfiles></settings>'
