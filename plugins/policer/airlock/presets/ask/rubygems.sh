# shellcheck shell=sh
need ruby
# shellcheck disable=SC2016 # this is Ruby
ruby -rbundler -rjson -ruri -e '
Gem.configuration
sources = Gem.sources.to_a.map(&:to_s)
mirrors = Bundler.settings.all.grep(/^mirror\.(all|http.*\/)$/).to_h { |key| [key, Bundler.settings[key]] }
(sources + mirrors.values).uniq.each do |url|
  puts "registry #{url}"
  login = Bundler.settings[url] || Bundler.settings[URI(url).host]
  puts "credential password #{login}#{":" unless login.include?(":")}" if login
  puts "probe redirect #{url.chomp("/")}/gems/rake-13.0.0.gem"
end
puts "line :sources: #{sources.to_json}"
mirror = mirrors["mirror.all"] || mirrors["mirror.#{Gem.default_sources.first}"]
puts "variable BUNDLE_MIRROR__ALL=#{mirror}" if mirror'
