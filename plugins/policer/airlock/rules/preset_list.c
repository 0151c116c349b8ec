#include "preset_list.h"

#include "util/strvec.h"
#include "util/text.h"

#include <strings.h>

static const preset presets[] = {
    {"npm", CH_LIST("node", "yarn", "pnpm"), CH_LIST("npm/", "yarn/", "pnpm/", "Bun/"),
     ".config/npm/airlock.npmrc", CH_LIST(".npmrc"), CH_LIST("npm_config_", "NPM_TOKEN")},
    {"pip", CH_LIST("pypi", "python", "uv"), CH_LIST("pip/", "uv/", "poetry/"), NULL,
     CH_LIST(".config/pip/pip.conf", ".pip/pip.conf", ".netrc"),
     CH_LIST("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")},
    {"cargo", CH_LIST("crates", "rust"), CH_LIST("cargo"), ".cargo/config.toml",
     CH_LIST(".cargo/config.toml", ".cargo/credentials.toml"), CH_LIST("CARGO_REGISTR")},
    {"go", CH_LIST("golang"), CH_LIST("Go-http-client/"), NULL, CH_LIST(".config/go/env", ".netrc"),
     CH_LIST("GOPROXY", "GOSUMDB", "GOPRIVATE", "GONO")},
    {"maven", CH_LIST("mvn"), CH_LIST("Apache-Maven/"), ".m2/settings.xml",
     CH_LIST(".m2/settings.xml")},
    {"gradle", NULL, CH_LIST("Gradle/"), ".gradle/init.d/airlock.gradle",
     CH_LIST(".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/init.d",
             ".gradle/gradle.properties")},
    {"nuget", CH_LIST("dotnet"), CH_LIST("NuGet"), ".nuget/NuGet/NuGet.Config",
     CH_LIST(".nuget/NuGet/NuGet.Config", ".netrc")},
    {"rubygems", CH_LIST("gem", "ruby", "bundler"), CH_LIST("Ruby, RubyGems/", "bundler/"),
     ".gemrc", CH_LIST(".gemrc", ".bundle/config"), CH_LIST("BUNDLE_")},
    {"apt", CH_LIST("apt-get"), CH_LIST("Debian APT-"), "/etc/apt/apt.conf.d/90airlock"},
    {"conda", CH_LIST("mamba", "micromamba"), CH_LIST("conda/", "mamba/", "micromamba/"), NULL,
     CH_LIST(".condarc", ".netrc"), CH_LIST("CONDA_CHANNEL")},
};

const preset *preset_find(const char *name)
{
    for (const preset *item = presets; item < presets + CH_COUNT(presets); item++)
        if (ch_equal_any_case(item->name, name) || ch_list_has_any_case(item->aliases, name))
            return item;
    return NULL;
}

int preset_check(const char *name, ch_error *err)
{
    if (preset_find(name))
        return 0;
    (void)ch_fail(err, "\"%.100s\" is not a preset; choose from", name);
    for (size_t i = 0; i < CH_COUNT(presets); i++)
        ch_error_suffix(err, "%s %s", i ? "," : "", presets[i].name);
    return -1;
}

/* Every Go program has the same User-Agent, so the path has to show a module proxy. */
static bool fits_path(const preset *item, const char *path)
{
    return !ch_equal(item->name, "go") || strstr(path, "/@v/") || strstr(path, "/@latest") ||
           ch_skip_prefix(path, "/lookup/") || ch_skip_prefix(path, "/sumdb/");
}

const preset *preset_for_request(const char *method, const char *user_agent, const char *path)
{
    if (!user_agent || !path || !ch_list_has(CH_LIST("GET", "HEAD"), method))
        return NULL;
    for (const preset *item = presets; item < presets + CH_COUNT(presets); item++)
        CH_EACH_STRING (start, item->user_agents)
            if (strncasecmp(user_agent, start, strlen(start)) == 0 && fits_path(item, path))
                return item;
    return NULL;
}
