# shellcheck shell=sh
# npm shows no credential, so those are read from the files that it names.
need npm
npm config list --json --no-update-notifier --logs-max=0 >config.json
# shellcheck disable=SC2016 # this is JavaScript
node -e '
const fs = require("fs"), config = JSON.parse(fs.readFileSync("config.json")), saved = {};
for (const file of [config.globalconfig, config.userconfig].filter(fs.existsSync))
  for (const [, key, value] of fs.readFileSync(file, "utf8").matchAll(/^\s*(\/\/\S+?)\s*=(.*)$/gm))
    saved[key] = value.trim().replace(/^"(.*)"$/, "$1")
      .replace(/\$\{(\w+)\??\}/g, (_, name) => process.env[name] || "");
for (const [name, value] of Object.entries(process.env))
  if (/^npm_config_\/\//i.test(name)) saved[name.slice("npm_config_".length)] = value;

function credential(url) {
  for (let at = url.replace(/^\w+:/, ""); at.length > 2; at = at.replace(/([^/]+|\/)$/, "")) {
    const get = key => saved[`${at}:${key}`];
    if (get("_authToken")) return `Bearer ${get("_authToken")}`;
    if (get("_auth")) return `Basic ${get("_auth")}`;
    if (get("_password"))
      return `password ${get("username")}:${Buffer.from(get("_password"), "base64")}`;
  }
}

for (const key of Object.keys(config).filter(key => /^(@.*:)?registry$/.test(key))) {
  const url = config[key].replace(/\/*$/, "/");
  console.log(`registry ${url}\nline ${key}=${url}`);
  if (credential(url)) console.log(`credential ${credential(url)}`);
  if (key != "registry") continue;
  console.log(`probe "tarball" ${url}abbrev`);
  for (const name of ["npm_config_registry", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
                      "COREPACK_NPM_REGISTRY"])
    console.log(`variable ${name}=${url.slice(0, -1)}`);
}'
# An audit is a POST, which the preset does not allow.
say line audit=false
say variable NPM_CONFIG_GLOBALCONFIG=/home/appuser/.config/npm/airlock.npmrc
