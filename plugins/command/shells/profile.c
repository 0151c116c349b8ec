#include "profile.h"

#include "util/strvec.h"
#include "util/text.h"

#include <regex.h>

#define BOM "\xEF\xBB\xBF"

struct markers {
    const char *start;
    const char *end;
};

static const struct markers ours = {"# >>> copilot_here shell set-up >>>",
                                    "# <<< copilot_here shell set-up <<<"};
static const struct markers originals = {"# >>> copilot_here >>>", "# <<< copilot_here <<<"};

/* Regular expressions for a line that only loads the script of the original .NET copilot_here, in
 * the forms that people and installers write. */
#define SCRIPT "[\"']?[^ ;&|<>()`]*[/\\]\\.copilot_here\\.(sh|ps1)[\"']?"
#define LOAD "(\\.|source) +" SCRIPT
#define TEST "(\\[\\[? +-[efrs] +" SCRIPT " +\\]\\]?|test +-[efrs] +" SCRIPT ")"
#define IF_LINE "if +(" TEST " *; *then|\\(Test-Path +" SCRIPT "\\) *\\{)"
static const char loading_line[] =
    "^(" LOAD "|" TEST " *&& *" LOAD "|" IF_LINE " *" LOAD " *(; *fi|\\}))$";

struct lines {
    ch_strvec raw;   /* with their line ends */
    ch_strvec plain; /* trimmed */
    ch_strbuf out;
};

static void free_lines(struct lines *lines)
{
    ch_strvec_free(&lines->raw);
    ch_strvec_free(&lines->plain);
    ch_strbuf_free(&lines->out);
}

static struct lines split_lines(const char *text)
{
    struct lines lines = {0};
    if (ch_skip_prefix(text, BOM)) {
        ch_strbuf_puts(&lines.out, BOM);
        text += strlen(BOM);
    }
    while (*text) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        ch_strvec_adopt(&lines.raw, ch_copy_n(text, length));
        ch_strvec_adopt(&lines.plain, ch_trim(ch_copy_n(text, length)));
        text += length;
    }
    return lines;
}

static bool matches(const struct lines *lines, size_t at, const char *pattern)
{
    regex_t compiled;
    if (at >= lines->plain.count || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, lines->plain.items[at], 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* Gives the number of lines in the marked block that starts at `at`. That is 1 for a start or end
 * marker without its partner, and 0 if the line is not a marker. */
static size_t marked_lines(const struct lines *lines, size_t at, const struct markers *markers)
{
    char *const *plain = lines->plain.items;
    if (!ch_equal(plain[at], markers->start))
        return ch_equal(plain[at], markers->end);
    for (size_t i = at + 1; i < lines->plain.count && !ch_equal(plain[i], markers->start); i++)
        if (ch_equal(plain[i], markers->end))
            return i - at + 1;
    return 1;
}

static void add_block(ch_strbuf *out, const char *body)
{
    if (out->length && !ch_equal(out->data, BOM) && !ch_has_suffix(out->data, "\n"))
        ch_strbuf_puts(out, "\n");
    ch_strbuf_printf(out, "%s\n%s%s\n", ours.start, body, ours.end);
}

char *profile_with_block(const char *text, const char *body)
{
    CH_CLEANUP(free_lines) struct lines lines = split_lines(text);
    for (size_t at = 0; at < lines.raw.count;) {
        size_t marked = marked_lines(&lines, at, &ours);
        if (!marked)
            ch_strbuf_puts(&lines.out, lines.raw.items[at]);
        else if (body)
            add_block(&lines.out, CH_TAKE(body));
        at += marked ? marked : 1;
    }
    if (body)
        add_block(&lines.out, body);
    return ch_strbuf_take(&lines.out);
}

static bool names_original(const char *line)
{
    return line[0] != '#' &&
           (strstr(line, ".copilot_here.sh") || strstr(line, ".copilot_here.ps1"));
}

/* Gives how many lines from `at` on do nothing but load the original's script: 0, 1 or 3. */
static size_t loading_lines(const struct lines *lines, size_t at)
{
    if (!names_original(lines->plain.items[at]))
        return 0;
    if (matches(lines, at, "^" IF_LINE "$") && matches(lines, at + 1, "^" LOAD "$") &&
        matches(lines, at + 2, "^(fi|\\})$"))
        return 3;
    return matches(lines, at, loading_line);
}

/* Whether removing this line could be a syntax error in sh, because the line before it ends in
 * "then", "&&" or the like. The caller then puts the empty command ":" in its place. */
static bool must_hold_command(const struct lines *lines, size_t at)
{
    if (strstr(lines->plain.items[at], ".ps1"))
        return false;
    while (at-- > 0)
        if (lines->plain.items[at][0] && lines->plain.items[at][0] != '#')
            return matches(lines, at, "(^|[ ;])(then|else|do)$|([{(\\]|&&|\\|\\|)$");
    return false;
}

char *profile_without_original(const char *text)
{
    CH_CLEANUP(free_lines) struct lines lines = split_lines(text);
    for (size_t at = 0; at < lines.raw.count;) {
        const char *raw = lines.raw.items[at];
        size_t dropped = marked_lines(&lines, at, &originals);
        dropped = dropped ? dropped : loading_lines(&lines, at);
        if (!dropped)
            ch_strbuf_puts(&lines.out, raw);
        else if (must_hold_command(&lines, at))
            ch_strbuf_printf(&lines.out, "%.*s:\n", (int)strspn(raw, " \t"), raw);
        at += dropped ? dropped : 1;
    }
    return ch_strbuf_take(&lines.out);
}

bool profile_names_original(const char *text)
{
    CH_CLEANUP(free_lines) struct lines lines = split_lines(text);
    CH_EACH_STRING (line, ch_strvec_list(&lines.plain))
        if (names_original(line))
            return true;
    return false;
}
