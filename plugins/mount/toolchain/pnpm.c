/* pnpm records its store's path in node_modules, and refuses to work with a different one. By
 * default it would also create a store in the project, since the sandbox's home is another mount.
 * So we give pnpm the path of the host's store, and in the sandbox make that path a symlink to the
 * sandbox's own store. */
#include "pnpm.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/settings_file.h"
#include "util/spawn.h"
#include "util/text.h"

#define STORE_INSIDE CH_SANDBOX_HOME "/" PNPM_STORE
#define VARIABLE "pnpm_config_store_dir" /* pnpm 11 and later read this variable */
#define SETTINGS ".config/pnpm/rc"       /* older versions read this file */

#ifdef __APPLE__
#define USUAL_ON_HOST "~/Library/pnpm/store"
#else
#define USUAL_ON_HOST "~/" PNPM_STORE
#endif

enum {
    FILE_LIMIT = 16 << 20
};

static char *store_on_host(const ch_host *host)
{
    CH_AUTO_STRVEC ch_strvec pairs = {0};
    CH_EACH_STRING (place, CH_LIST("~/" SETTINGS, "~/.npmrc"))
        (void)ch_read_settings_file(place, &pairs, &(ch_error){0});
    for (size_t i = pairs.count; i > 0; i -= 2)
        if (ch_equal(pairs.items[i - 2], "store-dir"))
            return ch_path_expand(pairs.items[i - 1], host->paths->home, host->paths->current);
    if (ch_getenv("PNPM_HOME") && *getenv("PNPM_HOME") == '/')
        return ch_path_join(getenv("PNPM_HOME"), "store");
    if (ch_getenv("XDG_DATA_HOME") && *getenv("XDG_DATA_HOME") == '/')
        return ch_path_join(getenv("XDG_DATA_HOME"), "pnpm/store");
    return ch_path_expand(USUAL_ON_HOST, host->paths->home, "/");
}

static bool may_be_used_on_host(const ch_host *host)
{
    CH_AUTO char *manifest = ch_path_join(host->paths->current, "package.json");
    CH_AUTO char *program = ch_find_program("pnpm");
    return program || ch_exists(manifest);
}

/* Warns if node_modules was made with a store other than the one we expect. That happens when, for
 * example, the project is on another disk than the home. */
static int note_other_store(const ch_host *host, ch_plan *plan, const char *store, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(host->paths->current, "node_modules");
    const ch_mount *holder = ch_mount_holding(host, plan, host->sandbox_path(host, path));
    CH_AUTO_STRBUF ch_strbuf record = {0};
    if (!holder || !ch_equal(holder->entry.role, CH_ROLE_WORKSPACE) || holder->stands_for ||
        ch_read_below(host->paths->current, "node_modules/.modules.yaml", FILE_LIMIT, &record,
                      &(ch_error){0}) <= 0 ||
        strstr(ch_strbuf_text(&record), store))
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "pnpm made node_modules with a store that the sandbox does not have; "
                          "pass --mount-private node_modules");
}

int pnpm_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *store = may_be_used_on_host(host) ? store_on_host(host) : ch_copy(STORE_INSIDE);
    if (!ch_equal(store, STORE_INSIDE) &&
        CH_ADD(host, plan, err, ch_symlink, .path = store, .target = STORE_INSIDE) < 0)
        return -1;
    if (ch_add_variable(host, plan, VARIABLE, store, err) < 0)
        return -1;
    return note_other_store(host, plan, store, err);
}

/* Writes the settings file only if it is missing, since a named sandbox keeps the user's edits. */
int pnpm_prepare(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const char *home = host->place(plan)->home;
    ch_error ignored;
    CH_AUTO_FD int store =
        ch_open_below(home, PNPM_STORE, O_RDONLY | O_CREAT | O_DIRECTORY, 0755, &ignored);
    CH_AUTO_FD int file =
        ch_open_below(home, SETTINGS, O_WRONLY | O_CREAT | O_EXCL, 0644, &ignored);
    CH_EACH (ch_variable, variable, host, plan) {
        if (file < 0 || !ch_equal(variable->name, VARIABLE) || !variable->value)
            continue;
        CH_AUTO char *text = ch_format("store-dir=%s\n", variable->value);
        if (ch_write_all(file, text, strlen(text)) < 0)
            return ch_fail_errno(err, "cannot write pnpm's settings in %s", home);
    }
    return 0;
}
