/* The syntax of git's configuration files, as git-config(1) gives it. */
#include "common/git/config.h"
#include "util/text.h"

#include <ctype.h>

enum {
    SECTION_LIMIT = 4096
};

typedef struct reader {
    const char *at;
    int line;
} reader;

/* The next character, with CRLF as one newline; 0 at the end. */
static char take(reader *in)
{
    if (in->at[0] == '\r' && in->at[1] == '\n')
        in->at++;
    in->line += *in->at == '\n';
    return (char)(*in->at ? *in->at++ : '\0');
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static void read_name(reader *in, const char *others, ch_strbuf *key)
{
    for (; *in->at && (isalnum((unsigned char)*in->at) || strchr(others, *in->at)); in->at++)
        ch_strbuf_add(key, &(char){(char)tolower((unsigned char)*in->at)}, 1);
}

/* From after "[" to after "]". */
static bool read_section(reader *in, ch_strbuf *key)
{
    read_name(in, "-.", key);
    if (is_blank(*in->at)) {
        in->at += strspn(in->at, " \t\r");
        if (take(in) != '"')
            return false;
        ch_strbuf_puts(key, ".");
        for (char c; (c = take(in)) != '"';) {
            if (c == '\\')
                c = take(in);
            if (!c || c == '\n')
                return false;
            ch_strbuf_add(key, &c, 1);
        }
    }
    bool named = key->length > 0 && key->length < SECTION_LIMIT;
    ch_strbuf_puts(key, ".");
    return take(in) == ']' && named;
}

static bool read_escape(reader *in, ch_strbuf *value)
{
    static const char written[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
    char c = take(in);
    if (!c || c == '\n')
        return true;
    const char *found = strchr(written, c);
    if (found)
        ch_strbuf_add(value, &meant[found - written], 1);
    return found;
}

/* From after "=" to the end of the line. */
static bool read_value(reader *in, ch_strbuf *value)
{
    bool quoted = false;
    size_t trimmed_length = 0; /* the length without the blanks at the end */
    for (char c; (c = take(in)) && c != '\n';) {
        if (!quoted && (c == '#' || c == ';')) {
            in->at += strcspn(in->at, "\n");
        } else if (!quoted && is_blank(c)) {
            ch_strbuf_add(value, &c, value->length > 0);
        } else {
            if (c == '"')
                quoted = !quoted;
            else if (c != '\\')
                ch_strbuf_add(value, &c, 1);
            else if (!read_escape(in, value))
                return false;
            trimmed_length = value->length;
        }
    }
    ch_strbuf_truncate(value, trimmed_length);
    return !quoted;
}

static bool read_setting(reader *in, ch_strbuf *key, ch_strbuf *value)
{
    if (!isalpha((unsigned char)*in->at))
        return false;
    read_name(in, "-", key);
    in->at += strspn(in->at, " \t");
    char c = take(in);
    if (c == '=')
        return read_value(in, value);
    ch_strbuf_puts(value, "true");
    return !c || c == '\n';
}

int git_config_parse(const char *text, git_config_handler *handler, void *data, ch_error *err)
{
    const char *after_bom = ch_skip_prefix(text, "\xEF\xBB\xBF");
    reader in = {.at = after_bom ? after_bom : text, .line = 1};
    CH_AUTO_STRBUF ch_strbuf key = {0};
    for (size_t section = 0; *in.at;) {
        CH_AUTO_STRBUF ch_strbuf value = {0};
        int line = in.line;
        bool good = true;
        if (is_blank(*in.at) || *in.at == '\n') {
            take(&in);
        } else if (*in.at == '#' || *in.at == ';') {
            in.at += strcspn(in.at, "\n");
        } else if (*in.at == '[') {
            take(&in);
            ch_strbuf_truncate(&key, 0);
            good = read_section(&in, &key);
            section = key.length;
        } else {
            ch_strbuf_truncate(&key, section);
            good = read_setting(&in, &key, &value);
            if (good && handler(data, ch_strbuf_text(&key), ch_strbuf_text(&value), err) < 0)
                return -1;
        }
        if (!good)
            return ch_fail(err, "line %d is not valid git configuration; correct it", line);
    }
    return 0;
}

char *git_config_subsection(const char *key, const char *section, const char *name)
{
    const char *first = strchr(key, '.');
    const char *last = strrchr(key, '.');
    if (first == last || ch_skip_prefix(key, section) != first || !ch_equal(last + 1, name))
        return NULL;
    return ch_copy_n(first + 1, (size_t)(last - first - 1));
}

static void put_quoted(ch_strbuf *file, const char *text, size_t length)
{
    ch_strbuf_puts(file, "\"");
    for (size_t i = 0; i < length; i++) {
        if (strchr("\"\\\n", text[i]))
            ch_strbuf_puts(file, "\\");
        ch_strbuf_add(file, text[i] == '\n' ? "n" : &text[i], 1);
    }
    ch_strbuf_puts(file, "\"");
}

void git_config_put(ch_strbuf *file, const char *key, const char *value)
{
    const char *first = strchr(key, '.');
    const char *last = strrchr(key, '.');
    if (!first)
        return;
    ch_strbuf_printf(file, "[%.*s", (int)(first - key), key);
    if (first != last) {
        ch_strbuf_puts(file, " ");
        put_quoted(file, first + 1, (size_t)(last - first - 1));
    }
    ch_strbuf_printf(file, "]\n\t%s = ", last + 1);
    put_quoted(file, value, strlen(value));
    ch_strbuf_puts(file, "\n");
}
