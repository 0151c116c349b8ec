#include "common/report/findings.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define SAVED_HEADER "copilot_here report 1\n"

enum {
    SHORT_REPORT = 20,  /* a report with up to this many lines is shown in full */
    LINES_PER_KIND = 5, /* a longer one shows this many for each report_place */
    SAVED_LIMIT = 1 << 30,
};

struct report_finding {
    const report_place *place;
    char *path;
    size_t depth;
};

void findings_add(const ch_host *host, report_findings *findings, const char *path,
                  const report_place *place)
{
    const char *relative = ch_path_below(path, host->paths->current);
    struct report_finding new = {place,
                                 ch_printable(relative && *relative ? relative : path, false)};
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        new.depth++;
    findings->items = ch_resize(findings->items, findings->count + 1, sizeof new);
    findings->items[findings->count++] = new;
}

/* Within a kind, a file near the top of the project is the likeliest to be used. */
static int worst_first(const void *left, const void *right)
{
    const struct report_finding *a = left;
    const struct report_finding *b = right;
    if (a->place->risk != b->place->risk)
        return a->place->risk < b->place->risk ? -1 : 1;
    if (a->place != b->place)
        return strcmp(a->place->what, b->place->what);
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return strcmp(a->path, b->path);
}

/* Appends at most `limit` lines for each report_place, and a count of the rest. Returns true if no
 * line was left out. */
static bool describe(const report_findings *findings, size_t limit, const char *indent,
                     ch_strbuf *text)
{
    bool whole = true;
    for (size_t first = 0, end = 0; first < findings->count; first = end) {
        const report_place *place = findings->items[first].place;
        for (; end < findings->count && findings->items[end].place == place; end++)
            if (end - first < limit)
                ch_strbuf_printf(text, "%s%s (%s)\n", indent, findings->items[end].path,
                                 place->what);
        if (end - first > limit) {
            ch_strbuf_printf(text, "%s  and %zu more like these\n", indent, end - first - limit);
            whole = false;
        }
    }
    return whole;
}

static char *saved_path(const ch_host *host)
{
    return ch_format("%s/reports/%s", host->paths->state, host->paths->project_id);
}

static int save(const ch_host *host, const report_findings *findings, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO char *path = saved_path(host);
    ch_strbuf_puts(&text, SAVED_HEADER);
    describe(findings, SIZE_MAX, "", &text);
    return ch_write_file(path, text.data, 0600, false, err);
}

void findings_report(const ch_host *host, report_findings *findings)
{
    if (!findings->count)
        return;
    qsort(findings->items, findings->count, sizeof *findings->items, worst_first);
    ch_error err;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    /* If the list cannot be saved, this is the user's only chance to see all of it. */
    bool shorten = save(host, findings, &err) == 0 && findings->count > SHORT_REPORT;
    if (!describe(findings, shorten ? LINES_PER_KIND : SIZE_MAX, "  ", &text))
        ch_strbuf_printf(&text, "To see all %zu, run copilot_here --show-report\n",
                         findings->count);
    ch_strbuf_truncate(&text, text.length - 1);
    host->say(host, CH_LEVEL_WARNING,
              "these changed during the run, and may run programs unasked; look at them first:\n%s",
              text.data);
}

void findings_free(report_findings *findings)
{
    while (findings->count)
        free(findings->items[--findings->count].path);
    free(CH_TAKE(findings->items));
}

int findings_show_saved(const ch_host *host, CH_UNUSED const ch_option *option,
                        CH_UNUSED const char *argument, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO char *path = saved_path(host);
    int found = ch_read_file(path, SAVED_LIMIT, &text, err);
    if (!found)
        host->say(host, CH_LEVEL_INFO, "no run in this project has had anything to report");
    if (found <= 0)
        return found;
    const char *lines = ch_skip_prefix(ch_strbuf_text(&text), SAVED_HEADER);
    if (!lines)
        return ch_fail(err, "%s is from another version of copilot_here; read it as text", path);
    (void)fputs(lines, stdout);
    return 0;
}
