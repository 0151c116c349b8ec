#include "util/settings_file.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 1 << 20
};

static char *path_of(const char *place)
{
    const char *home = ch_getenv("HOME") ? getenv("HOME") : "/";
    if (place[0] != '$')
        return ch_path_expand(place, home, "/");
    CH_AUTO char *name = ch_copy_n(place + 1, strcspn(place + 1, "/"));
    const char *value = ch_getenv(name);
    return value && value[0] == '/' ? ch_path_join(value, place + 1 + strlen(name)) : NULL;
}

/* The = or : that ends the key, or NULL. A key may hold a colon, as in @scope:registry. */
static char *separator_in(char *line)
{
    char *equals = strchr(line, '='), *colon = strstr(line, ": "), *url = strstr(line, "://");
    char *first = !equals || (colon && colon < equals) ? colon : equals;
    return first && (!url || first < url) ? first : NULL;
}

static char *plain_value(char *value)
{
    CH_EACH_STRING (mark, CH_LIST(" #", " ;"))
        if (strstr(value, mark))
            *strstr(value, mark) = '\0';
    size_t length = strlen(ch_trim_typed(value));
    bool quoted = length > 1 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    return quoted ? ch_copy_n(value + 1, length - 2) : ch_copy(value);
}

/* `first` is the index in `pairs` where this file's pairs start. */
static void read_line(char *line, size_t first, ch_strvec *pairs)
{
    bool continues = (line[0] == ' ' || line[0] == '\t') && pairs->count > first;
    if (strchr("#;[", *ch_trim_typed(line)))
        return;
    char *separator = separator_in(line);
    char **last = continues ? &pairs->items[pairs->count - 1] : NULL;
    if (separator) {
        *separator = '\0';
        ch_strvec_push(pairs, ch_trim_typed(line));
        ch_strvec_adopt(pairs, plain_value(separator + 1));
    } else if (last && !ch_has_suffix(line, ":")) {
        CH_AUTO char *old = *last;
        *last = ch_format("%s%s%s", old, *old ? " " : "", line);
    }
}

int ch_read_settings_file(const char *place, ch_strvec *pairs, ch_error *err)
{
    CH_AUTO char *path = path_of(place);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    struct stat status;
    /* People switch such a file off by naming /dev/null. */
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    if (ch_read_file(path, FILE_LIMIT, &text, err) < 0)
        return -1;
    if (ch_clean_text(&text, err) < 0)
        return ch_fail_within(err, "%s", path);
    size_t first = pairs->count;
    bool nested = false; /* in YAML, below a key that has no value of its own */
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (line[0] && line[0] != ' ' && line[0] != '#')
            nested = ch_has_suffix(ch_trim(line), ":") && !separator_in(line);
        if (!nested)
            read_line(line, first, pairs);
    }
    return 0;
}
