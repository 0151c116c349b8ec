#include "local_bin.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

/* Standalone programs whose installers put them in ~/.local/bin. */
static const char *const known_programs[] = {"uv",   "uvx",  "ruff", "ty",         "mise",
                                             "just", "task", "pixi", "micromamba", "rg",
                                             "fd",   "jq",   "yq",   NULL};

/* Folders below XDG_DATA_HOME whose programs have a symlink in ~/.local/bin. */
static const char *const tool_folders[] = {"uv/python", "uv/tools", "pipx/venvs", "pypoetry", NULL};

static char *tool_folder(const ch_host *host, const char *name)
{
    const char *data = ch_getenv("XDG_DATA_HOME");
    CH_AUTO char *base = ch_path_expand(data ? data : ".local/share", "/", host->paths->home);
    CH_AUTO char *path = ch_path_join(base, name);
    return realpath(path, NULL);
}

static void show_once(local_bin *found, const char *path)
{
    if (path && !ch_list_has(ch_strvec_list(&found->shown), path))
        ch_strvec_push(&found->shown, path);
}

static void add_if_known_tool(const ch_host *host, const char *path, local_bin *found)
{
    CH_AUTO char *real = realpath(path, NULL);
    if (ch_equal(real, path) && ch_list_has(known_programs, ch_path_name(path)))
        show_once(found, path);
    CH_EACH_STRING (name, real && !ch_equal(real, path) ? tool_folders : NULL) {
        CH_AUTO char *folder = tool_folder(host, name);
        if (folder && ch_path_below(real, folder)) {
            show_once(found, folder);
            ch_strvec_push(&found->symlinks, path, real);
        }
    }
}

void local_bin_list(const ch_host *host, const char *folder, local_bin *found)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    (void)ch_list_folder(folder, &names, &(ch_error){0});
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        add_if_known_tool(host, path, found);
    }
    /* uv's tools, and the virtual environments that it made, run on the Pythons that it fetched. */
    CH_AUTO char *pythons = found->shown.count ? tool_folder(host, "uv/python") : NULL;
    show_once(found, pythons);
}

void local_bin_free(local_bin *found)
{
    ch_strvec_free(&found->shown);
    ch_strvec_free(&found->symlinks);
}
