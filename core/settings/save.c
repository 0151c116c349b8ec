#include "save.h"

#include "base/paths.h"
#include "ini_text.h"
#include "settings.h"
#include "trust.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <sys/file.h>

/* The lock file is in the state folder. Beside the settings file it would clutter the project, and
 * a sandbox could hold it. */
static int lock_source(const struct source *source, ch_error *err)
{
    const char *locks = keep("%s/locks", paths.state);
    CH_AUTO char *real = ch_path_resolve(source->public.path);
    CH_AUTO char *name = ch_folder_id(real);
    if (ch_make_folders(locks, 0700, err) < 0)
        return -1;
    return ch_lock_file(keep("%s/%s", locks, name), LOCK_EX, err);
}

static int store(const struct source *old, const char *text, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf clean = {0};
    if (text)
        ch_strbuf_puts(&clean, text);
    struct source *new = keep_alloc(sizeof *new);
    *new = *old;
    ch_effects effects;
    if (text && ch_clean_text(&clean, err) < 0)
        return ch_fail_adding(err, "\nNothing was saved.");
    new->public.text = keep_copy(clean.data);
    if (settings_describe(new, &effects, err) < 0)
        return ch_fail_adding(err, "\nNothing was saved.");
    if (!text && !old->public.text)
        return 0;
    if (sources_write(new, clean.data, err) < 0)
        return -1;
    return source_is_from_project(new) ? trust_own_change(old, new, err) : 0;
}

int save_edit(const ch_host *host, const char *name, ch_layer layer, ch_editor *editor, void *data,
              ch_error *err)
{
    const struct declared_file *file = tables_file(name);
    if (!file || (layer != CH_LAYER_GLOBAL && layer != CH_LAYER_LOCAL))
        return ch_fail(err, "%s is not a settings file of the global or local layer", name);
    struct source *old = sources_locate(file, layer);
    CH_AUTO_FD int lock = lock_source(old, err);
    CH_AUTO char *text = NULL;
    if (lock < 0 || sources_read(old, err) < 0 ||
        editor(host, &old->public, data, &text, err) < 0 || store(old, text, err) < 0)
        return -1;
    settings_load();
    struct list waiting = {0};
    ch_error ignored; /* another file's fault is for the next run to report */
    (void)trust_list_unapproved(&waiting, &ignored);
    return 0;
}

struct change {
    const ch_setting *setting;
    const char *name;
    const char *value;
};

static int change_one_value(CH_UNUSED const ch_host *host, const ch_source *old, void *data,
                            char **text, CH_UNUSED ch_error *err)
{
    const char *value = ((const struct change *)data)->value;
    CH_AUTO_STRBUF ch_strbuf kept = {0};
    for (const char *at = old->text; at && *at;) {
        int length = (int)strcspn(at, "\n");
        const char *start = at + strspn(at, " \t");
        if (*start == '#' || start == at + length)
            ch_strbuf_printf(&kept, "%.*s\n", length, at);
        else if (value)
            ch_strbuf_printf(&kept, "%s\n", CH_TAKE(value));
        at += length + (at[length] == '\n');
    }
    if (value)
        ch_strbuf_printf(&kept, "%s\n", value);
    *text = kept.length && kept.data[strspn(kept.data, " \t\n")] ? ch_strbuf_take(&kept) : NULL;
    return 0;
}

static int change_config(CH_UNUSED const ch_host *host, const ch_source *old, void *data,
                         char **text, CH_UNUSED ch_error *err)
{
    const struct change *change = data;
    const char *dot = strrchr(change->name, '.');
    CH_AUTO char *section = ch_copy_n(change->name, (size_t)(dot - change->name));
    if (old->text || change->value)
        *text = ini_change(old->text ? old->text : "", section, dot + 1, change->value,
                           change->setting->flags & CH_SETTING_LIST);
    return 0;
}

int save_setting(const ch_host *host, const char *name, ch_layer layer, const char *text,
                 ch_error *err)
{
    const struct declared_setting *declared = tables_setting(name);
    if (!declared)
        return ch_fail(err, "unknown setting \"%s\"", name);
    struct change change = {.setting = &declared->setting, .name = name};
    if (text) {
        CH_AUTO char *plain = ch_trim(ch_printable(text, false));
        if (!ch_equal(plain, text) || !*text || *text == '#' || strstr(text, " ;"))
            return ch_fail(
                err, "\"%s\" cannot be saved: a value is one line of text, and no comment", plain);
        struct value value;
        if (settings_parse(name, text, &value, err) < 0)
            return -1;
        change.value = value.public.text;
    }
    const char *file = declared->setting.file;
    return save_edit(host, file ? file : CONFIG_FILE, layer,
                     file ? change_one_value : change_config, &change, err);
}
