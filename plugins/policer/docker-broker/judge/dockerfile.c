#include "dockerfile.h"

#include "images.h"
#include "outbound.h"
#include "util/text.h"

#include <ctype.h>

#define BLANK " \t"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    NAME_LIMIT = 1024, /* of the stages, of the ARGs before them, and of an expanded value */
};

struct dockerfile_state {
    struct review *review;
    ch_strbuf *out;
    char escape;
    json_document given;  /* the build's arguments */
    cJSON *arguments;     /* those declared before the first FROM */
    ch_strvec stages;     /* their names, empty where they have none */
    bool has_other_shell; /* the stage's SHELL may not be a POSIX shell */
};

static void dockerfile_state_free(struct dockerfile_state *reading)
{
    json_document_free(&reading->given);
    cJSON_Delete(reading->arguments);
    ch_strvec_free(&reading->stages);
}

static char *take_word(const char **text)
{
    char *word = ch_copy_n(*text, strcspn(*text, BLANK));
    *text += strlen(word);
    *text += strspn(*text, BLANK);
    return word;
}

/* Knows $NAME, ${NAME} and ${NAME:-DEFAULT}. What it gets wrong is harmless, since the engine is
 * given the result that was judged. */
static char *expand(const struct dockerfile_state *reading, const char *text)
{
    ch_strbuf result = {0};
    while (*text && result.length < NAME_LIMIT) {
        if (*text != '$') {
            ch_strbuf_add(&result, text, !strchr("\"'", *text));
            text++;
            continue;
        }
        bool braced = *++text == '{';
        CH_AUTO char *name = ch_copy_n(text + braced, strspn(text + braced, WORD));
        const char *value = TEXT(reading->arguments, name);
        text += braced + strlen(name);
        size_t modifier = braced ? strcspn(text, "}") : 0;
        if (modifier && !ch_skip_prefix(text, ":-"))
            ch_strbuf_add(&result, text, modifier);
        else if (modifier && !*value)
            ch_strbuf_add(&result, text + 2, modifier - 2);
        ch_strbuf_puts(&result, value);
        text += modifier + (braced && text[modifier]);
    }
    return ch_strbuf_take(&result);
}

static int read_arg(struct dockerfile_state *reading, const char *rest)
{
    while (*rest && !reading->stages.count) {
        if (cJSON_GetArraySize(reading->arguments) == NAME_LIMIT)
            return refuse(reading->review, "over %d ARGs come before FROM", NAME_LIMIT);
        CH_AUTO char *name = take_word(&rest);
        char *equals = strchr(name, '=');
        if (equals)
            *equals = '\0';
        const cJSON *given = MEMBER(reading->given.root, name);
        CH_AUTO char *value = expand(reading, equals ? equals + 1 : "");
        cJSON_DeleteItemFromObjectCaseSensitive(reading->arguments, name);
        cJSON_AddStringToObject(reading->arguments, name, given ? text_of(given) : value);
    }
    return 0;
}

/* Gives a stage's name or a judged image, or NULL after a refusal. */
static char *judge_origin(struct dockerfile_state *reading, const char *name, size_t earlier_stages)
{
    for (size_t i = 0; i < earlier_stages; i++)
        if (*name && ch_equal_any_case(reading->stages.items[i], name))
            return ch_copy(reading->stages.items[i]);
    return judge_base_image(reading->review, name);
}

static bool is_plain(const char *text, const char *punctuation)
{
    for (; *text; text++)
        if (!strchr(WORD, *text) && !strchr(punctuation, *text))
            return false;
    return true;
}

static int write_from(struct dockerfile_state *reading, const char *rest)
{
    CH_AUTO char *flag = ch_skip_prefix(rest, "--platform=") ? take_word(&rest) : NULL;
    CH_AUTO char *written = take_word(&rest);
    CH_AUTO char *as = take_word(&rest);
    CH_AUTO char *stage = ch_lower(take_word(&rest));
    CH_AUTO char *name = expand(reading, written);
    CH_AUTO char *platform = expand(reading, flag ? strchr(flag, '=') + 1 : "");
    if (*rest || !is_plain(platform, "/.-") || !is_plain(stage, ".-") ||
        (*as && (!ch_equal_any_case(as, "AS") || !isalpha((unsigned char)*stage))))
        return malformed(reading->review, "expected FROM [--platform=NAME] IMAGE [AS NAME]");
    if (reading->stages.count == NAME_LIMIT)
        return refuse(reading->review, "there are over %d stages", NAME_LIMIT);
    CH_AUTO char *origin = ch_equal(name, "scratch")
                               ? ch_copy(name)
                               : judge_origin(reading, name, reading->stages.count);
    if (!origin)
        return -1;
    ch_strvec_push(&reading->stages, stage);
    ch_strbuf_printf(reading->out, "FROM%s%s %s%s%s\nLABEL " LABEL_BUILT "=%s\n",
                     *platform ? " --platform=" : "", platform, origin, *as ? " AS " : "", stage,
                     reading->review->session->id);
    return 0;
}

static int write_flag(struct dockerfile_state *reading, const char *keyword, const char *flag)
{
    CH_AUTO char *name = ch_copy_n(flag, strcspn(flag, "="));
    if (!has_word("COPY ADD", keyword) || !has_word("--from --chown --chmod --link", name) ||
        !is_plain(flag, "=-.:/@${}"))
        return refuse(reading->review, "%s %s cannot be judged", keyword, flag);
    const char *from = ch_skip_prefix(flag, "--from=");
    size_t earlier = reading->stages.count ? reading->stages.count - 1 : 0;
    uint64_t index = 0;
    if (!from || (earlier && ch_parse_number(from, earlier - 1, &index))) {
        ch_strbuf_printf(reading->out, " %s", flag);
        return 0;
    }
    CH_AUTO char *expanded = expand(reading, from);
    CH_AUTO char *origin = judge_origin(reading, expanded, earlier);
    if (!origin)
        return -1;
    ch_strbuf_printf(reading->out, " --from=%s", origin);
    return 0;
}

/* Whether an ADD might name a URL, which the engine itself would fetch over the host's network.
 * Characters that could form a URL or a variable are allowed only in the last word, which is the
 * destination. Any control or non-ASCII character counts as a space, since a builder might take it
 * for one. */
static bool may_name_url(const char *rest)
{
    const char *last = *rest == '[' ? rest + strlen(rest) : rest;
    for (const char *at = last; *at; at++)
        if (*at <= ' ' || *at > '~')
            last = at;
    return rest + strcspn(rest, ":$\\`@") < last;
}

static bool has_here_document(const char *rest)
{
    for (const char *at = rest; (at = strstr(at, "<<")); at += strspn(at, "<"))
        if (strspn(at, "<") == 2 && !isdigit((unsigned char)at[2 + strspn(at + 2, BLANK)]))
            return true;
    return false;
}

/* ["program", ...], as opposed to a shell command that starts with the program [. */
static bool is_exec_form(const char *rest)
{
    CH_AUTO_JSON cJSON *words = *rest == '[' ? cJSON_Parse(rest) : NULL;
    return words != NULL;
}

/* RUN, COPY and ADD, whose flags and sources can reach outside the context. */
static int write_step(struct dockerfile_state *reading, const char *keyword, const char *rest)
{
    ch_strbuf_puts(reading->out, keyword);
    while (ch_skip_prefix(rest, "--")) {
        CH_AUTO char *flag = take_word(&rest);
        if (write_flag(reading, keyword, flag) < 0)
            return -1;
    }
    /* Builders skip more kinds of space than we do, and might find a flag behind them. */
    if (*rest <= ' ' || *rest > '~')
        return malformed(reading->review, "%s must go on with an ASCII character", keyword);
    if (ch_equal(keyword, "ADD") && may_name_url(rest))
        return malformed(reading->review, "ADD may not name a URL or a variable; use COPY or RUN");
    /* A builder that supports here-documents reads the next lines as plain text, while we read them
     * as instructions. It could then take the name of a stage that we saw for an unchecked
     * image. */
    if (has_here_document(rest))
        return refuse(reading->review, "a here-document cannot be judged");
    bool set_up = build_goes_out(reading->review) && ch_equal(keyword, "RUN") &&
                  !is_exec_form(rest) && !reading->has_other_shell;
    ch_strbuf_printf(reading->out, " %s%s\n", set_up ? "eval \"$" BUILD_SETUP "\"; " : "", rest);
    return 0;
}

/* Whether a builder might join the next line to this one. */
static bool may_continue(const struct dockerfile_state *reading, const char *line)
{
    size_t length = strlen(line);
    while (length && (line[length - 1] <= ' ' || line[length - 1] > '~'))
        length--;
    return length && line[length - 1] == reading->escape;
}

static int write_instruction(struct dockerfile_state *reading, const char *rest)
{
    CH_AUTO char *keyword = take_word(&rest);
    for (char *letter = keyword; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    if (may_continue(reading, rest) || strchr(rest, '\r'))
        return malformed(reading->review, "%s has a stray line end or escape", keyword);
    if (ch_equal(keyword, "FROM")) {
        if (write_from(reading, rest) < 0)
            return -1;
        reading->has_other_shell = false;
        ch_strbuf_puts(reading->out,
                       build_goes_out(reading->review) ? "ARG " BUILD_SETUP "\n" : "");
        return 0;
    }
    if (ch_equal(keyword, "SHELL"))
        reading->has_other_shell =
            !strstr(rest, "sh\"") || strstr(rest, "pwsh") || strstr(rest, "fish");
    if (has_word("RUN COPY ADD", keyword))
        return write_step(reading, keyword, rest);
    /* ONBUILD is left out: it would hide steps in an image that a later build starts from. */
    if (!has_word("ARG CMD ENTRYPOINT ENV EXPOSE HEALTHCHECK LABEL MAINTAINER SHELL STOPSIGNAL "
                  "USER VOLUME WORKDIR",
                  keyword))
        return refuse(reading->review, "the instruction %s cannot be judged", keyword);
    ch_strbuf_printf(reading->out, "%s %s\n", keyword, rest);
    return ch_equal(keyword, "ARG") ? read_arg(reading, rest) : 0;
}

/* Returns the line-continuation character. An "escape" directive can change it; directives are the
 * comments with an = at the very top. */
static char find_escape(const char *text)
{
    while (*text == '#') {
        CH_AUTO char *line = ch_lower(ch_copy_n(text, strcspn(text, "\n")));
        CH_AUTO_STRVEC ch_strvec parts = {0};
        ch_strvec_split(&parts, line + 1, "=");
        if (parts.count < 2)
            break;
        if (ch_equal(parts.items[0], "escape") && ch_equal(parts.items[1], "`"))
            return '`';
        text += strlen(line) + (text[strlen(line)] == '\n');
    }
    return '\\';
}

/* Joins the lines of the next instruction, and counts them. */
static char *take_instruction(const char **text, char escape, int *lines)
{
    ch_strbuf joined = {0};
    for (bool more = true; more && **text; ++*lines) {
        const char *line = *text;
        size_t length = strcspn(line, "\n");
        *text += length + (line[length] == '\n');
        while (length && strchr(BLANK, line[length - 1]))
            length--;
        if (!length || line[strspn(line, BLANK)] == '#')
            continue;
        more = line[length - 1] == escape;
        ch_strbuf_add(&joined, line, length - more);
    }
    return ch_trim(ch_strbuf_take(&joined));
}

int judge_dockerfile(struct review *review, const char *text, ch_strbuf *out)
{
    CH_CLEANUP(dockerfile_state_free)
    struct dockerfile_state reading = {review, out, find_escape(text),
                                       .arguments = cJSON_CreateObject()};
    const char *given = target_get(&review->target, "buildargs");
    if (*given && json_parse(given, strlen(given), &reading.given, &review->err) < 0)
        return malformed(review, "the build's arguments are not plain JSON");
    ch_strbuf_printf(out, "# escape=%c\n", reading.escape);
    for (int line = 0; *text;) {
        CH_AUTO char *instruction = take_instruction(&text, reading.escape, &line);
        if (*instruction && write_instruction(&reading, instruction) < 0)
            return ch_fail_within(&review->err, "line %d of the Dockerfile", line);
    }
    return 0;
}
