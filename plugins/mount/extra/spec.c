#include "mount/extra/spec.h"

#include "util/path.h"
#include "util/sandbox_path.h"
#include "util/text.h"

static const struct {
    const char *suffix;
    const char *name;
} levels[] = {
    [CH_ACCESS_READ_ONLY] = {":ro", "read-only"},
    [CH_ACCESS_READ_WRITE] = {":rw", "read-write"},
    [CH_ACCESS_HIDDEN] = {":deny", "hidden"},
};

const char *spec_access_name(ch_access access)
{
    return levels[access].name;
}

static void cut_suffix(mount_spec *spec)
{
    char *colon = strrchr(spec->host, ':');
    for (size_t i = 0; colon && i < CH_COUNT(levels); i++) {
        if (ch_equal_any_case(colon, levels[i].suffix)) {
            spec->access = (ch_access)i;
            *colon = '\0';
            return;
        }
    }
}

/* Splits off the target. Only a colon before / or ~ separates it, so a host path may contain
 * colons. */
static void cut_target(mount_spec *spec)
{
    for (size_t i = strlen(spec->host); i-- > 0;) {
        const char *rest = spec->host + i + 1;
        if (spec->host[i] == ':' &&
            (*rest == '/' || ch_equal(rest, "~") || ch_skip_prefix(rest, "~/"))) {
            CH_AUTO char *whole = ch_path_expand(rest, CH_SANDBOX_HOME, "/");
            spec->target = ch_path_normalise(whole);
            spec->host[i] = '\0';
            return;
        }
    }
}

int spec_parse(const char *text, ch_access access, mount_spec *spec, ch_error *err)
{
    if (strlen(text) > SPEC_LENGTH_LIMIT)
        return ch_fail(err, "a mount is longer than the limit of %d bytes", SPEC_LENGTH_LIMIT);
    *spec = (mount_spec){.host = ch_copy(text), .access = access};
    cut_suffix(spec);
    cut_target(spec);
    if (!*spec->host)
        return ch_fail(err, "\"%s\" names no path; write HOST[:CONTAINER][:ro|:rw|:deny]", text);
    if (spec->target && spec->access == CH_ACCESS_HIDDEN)
        return ch_fail(err, "\"%s\": a hidden path has no place in the sandbox; write %s:deny",
                       text, spec->host);
    if (spec->target && ch_is_reserved_target(spec->target))
        return ch_fail(err, "\"%s\": the sandbox needs %s for itself; choose another place", text,
                       spec->target);
    return 0;
}

char *spec_format(const mount_spec *spec)
{
    /* Without "./" in front, the line would be read as a comment or lose its first spaces. */
    bool needs_prefix = strchr("# \t", spec->host[0]);
    return ch_format("%s%s%s%s%s", needs_prefix ? "./" : "", spec->host, spec->target ? ":" : "",
                     spec->target ? spec->target : "", levels[spec->access].suffix);
}

void spec_free(mount_spec *spec)
{
    free(spec->host);
    free(spec->target);
    *spec = (mount_spec){0};
}

int spec_each_line(const ch_source *source, spec_handler *handler, void *data, ch_error *err)
{
    int number = 0, count = 0;
    for (const char *at = source->text; at && *at;) {
        CH_AUTO char *line = ch_copy_n(at, strcspn(at, "\n"));
        at += strlen(line);
        at += *at == '\n';
        CH_AUTO char *origin = ch_format("%s:%d", source->path, ++number);
        CH_AUTO char *copy = ch_copy(line);
        const char *text = ch_trim_typed(copy);
        bool blank = !*text || *text == '#';
        AUTO_SPEC mount_spec spec = {0};
        if (!blank && ++count > SPEC_COUNT_LIMIT)
            return ch_fail(err, "%s: more than the limit of %d mounts", origin, SPEC_COUNT_LIMIT);
        if (!blank && spec_parse(text, CH_ACCESS_READ_ONLY, &spec, err) < 0)
            return ch_fail_within(err, "%s", origin);
        if (handler(data, blank ? NULL : &spec, line, origin, err) < 0)
            return -1;
    }
    return 0;
}
