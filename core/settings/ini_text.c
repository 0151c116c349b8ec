#include "ini_text.h"

#include "util/file.h"
#include "util/text.h"

#include <ini.h>

struct reader {
    const char *rest;
    int line;
    bool failed;
    char *value; /* of the current line */
    ch_ini_handler *handler;
    void *data;
    ch_error *err;
};

/* Gives the next line without its indent, or NULL at the end. */
static char *take_line(const char **rest)
{
    if (!**rest)
        return NULL;
    size_t length = strcspn(*rest, "\n");
    char *line = ch_copy_n(*rest, length);
    *rest += length + ((*rest)[length] == '\n');
    return ch_trim_typed(line);
}

static bool is_comment(const char *line)
{
    return line[0] == '#' || line[0] == ';';
}

static int check_line(const char *line, ch_error *err)
{
    if (strlen(line) > INI_LONGEST_LINE)
        return ch_fail(err, "the line is longer than the limit of %d bytes", INI_LONGEST_LINE);
    if (line[0] == '[' && strcspn(line, "]") > INI_LONGEST_SECTION)
        return ch_fail(err, "a section's name is limited to %d bytes", INI_LONGEST_SECTION - 1);
    if (line[0] != '[' && strcspn(line, "=:") > INI_LONGEST_KEY)
        return ch_fail(err, "expected \"[section]\" or \"key = value\"");
    bool quoted = false;
    for (const char *at = line; *at; at++) {
        quoted ^= *at == '"';
        if ((*at == ' ' || *at == '\t') && at[1] == ';')
            return quoted ? ch_fail(err, "\" ;\" starts a comment, even in quotes") : 0;
    }
    return 0;
}

/* Cuts the value off a line "key = value ; comment", and gives it. */
static char *take_value(char *line)
{
    char *value = line + strcspn(line, "=:");
    if (line[0] == '[' || !*value)
        return NULL;
    char *end = ++value;
    while (*end && !(*end == ';' && (end[-1] == ' ' || end[-1] == '\t')))
        end++;
    char *copy = ch_trim_typed(ch_copy_n(value, (size_t)(end - value)));
    *value = '\0';
    return copy;
}

/* Gives the inih parser the next line, without its indent and its value. inih would split a line of
 * over 199 bytes, and would read an indented line as a continuation of the last value. */
static char *feed_line(char *buffer, int size, void *stream)
{
    struct reader *reader = stream;
    CH_AUTO char *line = reader->failed ? NULL : take_line(&reader->rest);
    if (!line)
        return NULL;
    reader->line++;
    if (is_comment(line))
        line[0] = '\0';
    reader->failed = check_line(line, reader->err) < 0;
    free(reader->value);
    reader->value = take_value(line);
    (void)snprintf(buffer, (size_t)size, "%s\n", line);
    return reader->failed ? NULL : buffer;
}

static int take_pair(void *user, const char *section, const char *key, CH_UNUSED const char *empty)
{
    struct reader *reader = user;
    CH_AUTO char *heading = ch_trim_typed(ch_copy(section));
    CH_AUTO char *name = ch_lower(ch_trim_typed(ch_copy(key)));
    reader->failed =
        reader->handler(reader->data, heading, name, reader->value, reader->line, reader->err) < 0;
    return 1;
}

int ini_read_text(const char *text, const char *name, ch_ini_handler *handler, void *data,
                  ch_error *err)
{
    struct reader reader = {.rest = text, .handler = handler, .data = data, .err = err};
    int bad_line = ini_parse_stream(feed_line, &reader, take_pair, &reader);
    free(reader.value);
    if (bad_line)
        return ch_fail(err, "%s:%d: expected \"[section]\" or \"key = value\"", name, bad_line);
    return reader.failed ? ch_fail_within(err, "%s:%d", name, reader.line) : 0;
}

int ini_read_bytes(const char *path, ch_strbuf *bytes, ch_error *err)
{
    int found = ch_read_file(path, SETTINGS_FILE_LIMIT, bytes, err);
    struct stat status;
    if (found == 0 && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return ch_fail(err, "%s: it is a link to a file that is missing; fix or remove it", path);
    return found;
}

int ini_read_file(const char *path, ch_ini_handler *handler, void *data, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ini_read_bytes(path, &text, err);
    if (found <= 0)
        return found;
    if (ch_clean_text(&text, err) < 0)
        return ch_fail_within(err, "%s", path);
    return ini_read_text(text.data, path, handler, data, err) < 0 ? -1 : 1;
}

static bool starts_with_name(const char *line, const char *ends, const char *name)
{
    CH_AUTO char *found = ch_copy_n(line, strcspn(line, ends));
    return ch_equal_any_case(ch_trim_typed(found), name);
}

char *ini_change(const char *text, const char *section, const char *key, const char *value,
                 bool append)
{
    CH_AUTO_STRBUF ch_strbuf kept = {0};
    size_t place = 0; /* where the new line goes: at the old one, or at the end of the section */
    bool inside = false;
    bool replacing = false;
    const char *comment = "";
    for (const char *start = text; *text; start = text) {
        CH_AUTO char *line = take_line(&text);
        if (line[0] == '[')
            inside = starts_with_name(line + 1, "]", section);
        if (inside && !(append && value) && starts_with_name(line, "=:", key)) {
            const char *mark = strstr(start, " ;");
            comment = mark && mark < text ? mark : comment;
            place = kept.length;
            replacing = true;
            continue;
        }
        ch_strbuf_printf(&kept, "%.*s\n", (int)strcspn(start, "\n"), start);
        if (inside && !replacing && line[0] && !is_comment(line))
            place = kept.length;
    }
    if (!value)
        return ch_strbuf_take(&kept);
    if (!place) {
        ch_strbuf_printf(&kept, "%s[%s]\n", kept.length ? "\n" : "", section);
        place = kept.length;
    }
    return ch_format("%.*s%s = %s%.*s\n%s", (int)place, kept.data, key, value,
                     (int)strcspn(comment, "\n"), comment, kept.data + place);
}
