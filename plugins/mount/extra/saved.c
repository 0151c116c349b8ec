/* The commands that show and change mounts.conf. */
#include "mount/extra/extra.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

typedef struct listing {
    const ch_host *host;
    const ch_source *source;
    int count;
} listing;

static int list_spec(void *data, const mount_spec *spec, CH_UNUSED const char *line,
                     CH_UNUSED const char *origin, CH_UNUSED ch_error *err)
{
    listing *list = data;
    const ch_host *host = list->host;
    if (!spec || (list->source->layer == CH_LAYER_PARENT && spec->access != CH_ACCESS_HIDDEN))
        return 0;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%-13s  %-10s  %s", ch_layer_name(list->source->layer),
                     spec_access_name(spec->access), spec->host);
    if (spec->access != CH_ACCESS_HIDDEN) {
        CH_AUTO char *path = extra_resolved_path(host, spec, extra_base_of(host, list->source));
        ch_strbuf_printf(&text, " -> %s%s",
                         spec->target ? spec->target : host->sandbox_path(host, path),
                         ch_exists(path) ? "" : " (missing)");
    }
    CH_AUTO char *safe = ch_printable(text.data, false);
    puts(safe);
    list->count++;
    return 0;
}

int saved_list(const ch_host *host, CH_UNUSED const ch_option *option,
               CH_UNUSED const char *argument, ch_error *err)
{
    listing list = {.host = host};
    while ((list.source = host->next_source(host, MOUNTS_FILE, true, list.source)))
        if (spec_each_line(list.source, list_spec, &list, err) < 0)
            return -1;
    if (!list.count)
        puts("No mounts are saved. --save-mount SPEC saves one.");
    return 0;
}

/* An edit of mounts.conf: `line` replaces the lines for the same mount as `spec`. If `line` is
 * NULL, they are removed. */
typedef struct change {
    const ch_host *host;
    const mount_spec *spec;
    const char *line;
    int matches;
    ch_strbuf text;
} change;

static bool is_same_mount(const change *edit, const mount_spec *spec)
{
    const char *base = edit->host->paths->current;
    CH_AUTO char *wanted = extra_resolved_path(edit->host, edit->spec, base);
    CH_AUTO char *saved = extra_resolved_path(edit->host, spec, base);
    bool any_target = !edit->line && !edit->spec->target;
    return ch_equal(wanted, saved) && (any_target || ch_equal(edit->spec->target, spec->target));
}

static int change_line(void *data, const mount_spec *spec, const char *line,
                       CH_UNUSED const char *origin, CH_UNUSED ch_error *err)
{
    change *edit = data;
    if (spec && is_same_mount(edit, spec))
        line = edit->matches++ ? NULL : edit->line;
    if (line)
        ch_strbuf_printf(&edit->text, "%s\n", line);
    return 0;
}

static int change_file(CH_UNUSED const ch_host *host, const ch_source *old, void *data, char **text,
                       ch_error *err)
{
    change *edit = data;
    int result = spec_each_line(old, change_line, edit, err);
    if (edit->line && !edit->matches)
        ch_strbuf_printf(&edit->text, "%s\n", edit->line);
    if (result == 0 && edit->text.length)
        *text = ch_strbuf_take(&edit->text);
    ch_strbuf_free(&edit->text);
    return result;
}

int saved_add(const ch_host *host, const ch_option *option, const char *argument, ch_error *err)
{
    AUTO_SPEC mount_spec spec = {0};
    if (spec_parse(argument, CH_ACCESS_READ_ONLY, &spec, err) < 0)
        return -1;
    bool mounted = spec.access != CH_ACCESS_HIDDEN;
    bool global = mounted && option->layer == CH_LAYER_GLOBAL;
    CH_AUTO char *path = extra_written_path(host, &spec, host->paths->current);
    if (global && spec.host[0] != '~') { /* it must mean the same from every folder */
        free(spec.host);
        spec.host = ch_copy(path);
    }
    CH_AUTO char *line = spec_format(&spec);
    if (strpbrk(line, "\r\n"))
        return ch_fail(err, "a path with a line break cannot be saved; give it with --mount");
    change edit = {.host = host, .spec = &spec, .line = line};
    if (host->edit(host, MOUNTS_FILE, option->layer, change_file, &edit, err) < 0 ||
        (global && extra_check_destination(host, &spec, true, err) < 0))
        return -1;
    if (mounted && !ch_exists(path))
        host->say(host, CH_LEVEL_WARNING, "%s does not exist", path);
    host->say(host, CH_LEVEL_INFO, "saved %s in the %s mounts", line, ch_layer_name(option->layer));
    return 0;
}

int saved_remove(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                 ch_error *err)
{
    AUTO_SPEC mount_spec spec = {0};
    if (spec_parse(argument, CH_ACCESS_READ_ONLY, &spec, err) < 0)
        return -1;
    static const ch_layer layers[] = {CH_LAYER_LOCAL, CH_LAYER_GLOBAL};
    bool saved[CH_LAYER_POLICY + 1] = {0};
    for (const ch_source *at = NULL; (at = host->next_source(host, MOUNTS_FILE, true, at));) {
        change dry_run = {.host = host, .spec = &spec};
        CH_AUTO char *text = NULL;
        if (change_file(host, at, &dry_run, &text, err) < 0)
            return -1;
        saved[at->layer] = dry_run.matches > 0;
    }
    if (!saved[CH_LAYER_LOCAL] && !saved[CH_LAYER_GLOBAL])
        return ch_fail(err, "%s is not saved here or globally; see --list-mounts", argument);
    for (size_t i = 0; i < CH_COUNT(layers); i++) {
        change edit = {.host = host, .spec = &spec};
        if (!saved[layers[i]])
            continue;
        if (host->edit(host, MOUNTS_FILE, layers[i], change_file, &edit, err) < 0)
            return -1;
        host->say(host, CH_LEVEL_INFO, "removed %s from the %s mounts", spec.host,
                  ch_layer_name(layers[i]));
    }
    return 0;
}
