/* Checks a Dockerfile's instructions, and expands the variables in its FROM lines. */
#include "dockerfile.h"

#include "common/image/build.h"
#include "util/text.h"

#include <ctype.h>

#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LETTERS SMALL_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS "0123456789_"
#define SPACES " \t"
#define NOT_A_REFERENCE "must name a stage or an image in a registry"

enum {
    NESTING_LIMIT = 10,
    VALUE_LIMIT = 4096
};

/* Podman treats a name that starts with one of these and a colon as a file or an image store on the
 * host, and not as an image in a registry. */
static const char *const transports[] = {"atomic",
                                         "containers-storage",
                                         "dir",
                                         "docker-archive",
                                         "docker-daemon",
                                         "oci",
                                         "oci-archive",
                                         "ostree",
                                         "sif",
                                         "tarball",
                                         NULL};

bool dockerfile_is_reference(const char *text)
{
    CH_AUTO char *prefix = ch_copy_n(text, strcspn(text, ":"));
    return isalnum((unsigned char)*text) && !text[strspn(text, NAME_CHARACTERS ".-/:@")] &&
           !strstr(text, ":/") && !(strchr(text, ':') && ch_list_has(transports, prefix));
}

/* ---- Single instructions --------------------------------------------------------------------- */

static bool is_visible(char character)
{
    return character >= '!' && character <= '~';
}

/* Gives the word that starts here, and moves on to the next. */
static char *take_word(const char **at)
{
    char *word = ch_copy_n(*at, strcspn(*at, SPACES));
    *at += strlen(word);
    *at += strspn(*at, SPACES);
    return word;
}

/* Whether the word is --name or --name=value with no escapes or open quotes, so that every engine
 * parses it as we do. A second "--" is refused, since Podman looks for "--from" anywhere in a
 * flag. */
static bool is_plain_flag(const char *word)
{
    const char *name = ch_skip_prefix(word, "--");
    const char *rest = name ? name + strspn(name, SMALL_LETTERS "-") : NULL;
    if (!rest || (*rest && *rest != '=') || strstr(name, "--"))
        return false;
    bool quoted = false;
    for (; *rest; rest++) {
        if (!is_visible(*rest) || strchr("\\'", *rest))
            return false;
        quoted ^= *rest == '"';
    }
    return !quoted;
}

static const char *objection_to_flags(const char *rest)
{
    while (*rest == '-') {
        CH_AUTO char *flag = take_word(&rest);
        const char *from = ch_skip_prefix(flag, "--from=");
        if (!is_plain_flag(flag) || (from && !dockerfile_is_reference(from)) ||
            (*rest && !is_visible(*rest)))
            return "must have flags of the form --name=value, with no spaces, backslashes or "
                   "single quotes, and --from " NOT_A_REFERENCE ", with no variable";
    }
    return NULL;
}

/* Whether the instruction has a here-document, which starts as <<WORD or <<"WORD". */
static bool has_here_document(const char *instruction)
{
    for (const char *at = instruction; (at = strstr(at, " <<")); at += 3)
        if (at[3] && !strchr(" <", at[3]))
            return true;
    return false;
}

const char *dockerfile_objection_to(const char *instruction)
{
    size_t word = strspn(instruction, LETTERS);
    const char *rest = instruction + word + strspn(instruction + word, SPACES);
    if (rest == instruction + word || !is_visible(*rest))
        return "is not a keyword followed by spaces or tabs and then its arguments";
    if (ch_has_suffix(instruction, "\\"))
        return "ends in a backslash";
    if (has_here_document(instruction))
        return "has a here-document, which is not supported";
    if (build_arguments_of(instruction, "ONBUILD"))
        return "is not supported";
    if (build_arguments_of(instruction, "RUN") && *rest == '-')
        return "has a flag, which could open the host or the network to the build";
    if (build_arguments_of(instruction, "ADD") && strpbrk(rest, ":$\\"))
        return "may make the engine fetch a URL; use COPY, or RUN with curl";
    CH_EACH_STRING (keyword, CH_LIST("FROM", "COPY", "ADD"))
        if (build_arguments_of(instruction, keyword))
            return objection_to_flags(rest);
    return NULL;
}

/* ---- The variables in FROM ------------------------------------------------------------------- */

/* The last assignment of the name wins. Gives NULL if there is none. */
static const char *value_in(const char *const *assignments, const char *name)
{
    const char *value = NULL;
    CH_EACH_STRING (assignment, assignments) {
        const char *rest = ch_skip_prefix(assignment, name);
        if (rest && *rest == '=')
            value = rest + 1;
    }
    return value;
}

static void expand(const char **at, const char *ends, const ch_strvec *known, int depth,
                   ch_strbuf *result);

/* Replaces $NAME, ${NAME}, ${NAME:-WORD} or ${NAME:+WORD}, whose "$" has been read. Any other form
 * leaves a "$" in the result, which no reference may hold. */
static void expand_variable(const char **at, const ch_strvec *known, int depth, ch_strbuf *result)
{
    bool braced = **at == '{';
    if (braced)
        (*at)++;
    CH_AUTO char *name = ch_copy_n(*at, strspn(*at, NAME_CHARACTERS));
    *at += strlen(name);
    const char *found = value_in(ch_strvec_list(known), name);
    const char *value = found ? found : "";
    bool if_empty = braced && ch_skip_prefix(*at, ":-");
    bool if_set = braced && ch_skip_prefix(*at, ":+");
    CH_AUTO_STRBUF ch_strbuf other = {0};
    if ((if_empty || if_set) && depth < NESTING_LIMIT) {
        *at += 2;
        expand(at, "}", known, depth + 1, &other);
        /* ":+" uses WORD if the variable has a value, and ":-" if it has none. */
        if (*value ? if_set : if_empty)
            value = ch_strbuf_text(&other);
    }
    if (!*name || (braced && **at != '}') || result->length + strlen(value) > VALUE_LIMIT)
        value = "$";
    else if (braced)
        (*at)++;
    ch_strbuf_puts(result, value);
}

/* Copies text to `result`, removing quotes and expanding variables, until it reaches one of the
 * characters in `ends` outside quotes. */
static void expand(const char **at, const char *ends, const ch_strvec *known, int depth,
                   ch_strbuf *result)
{
    for (char quote = '\0'; **at && (quote || !strchr(ends, **at));) {
        char character = *(*at)++;
        if (character == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", character))
            quote = character;
        else if (character == '$' && quote != '\'')
            expand_variable(at, known, depth, result);
        else
            ch_strbuf_add(result, &character, 1);
    }
}

static void declare_arguments(const char *rest, const char *const *arguments, ch_strvec *known)
{
    while (*rest) {
        CH_AUTO_STRBUF ch_strbuf declared = {0};
        expand(&rest, SPACES, known, 0, &declared);
        rest += strspn(rest, SPACES);
        const char *text = ch_strbuf_text(&declared);
        CH_AUTO char *name = ch_copy_n(text, strcspn(text, "="));
        if (value_in(arguments, name))
            ch_strvec_pushf(known, "%s=%s", name, value_in(arguments, name));
        else
            ch_strvec_push(known, text);
    }
}

static int resolve_base(const char *instruction, const ch_strvec *known, ch_strvec *resolved,
                        ch_error *err)
{
    const char *rest = build_arguments_of(instruction, "FROM");
    while (*rest == '-')
        free(take_word(&rest));
    int start = (int)(rest - instruction);
    CH_AUTO_STRBUF ch_strbuf base = {0};
    expand(&rest, SPACES, known, 0, &base);
    if (!dockerfile_is_reference(ch_strbuf_text(&base)))
        return ch_fail(err,
                       "\"%.200s\" " NOT_A_REFERENCE "; its variables may have the forms $NAME, "
                       "${NAME}, ${NAME:-WORD} and ${NAME:+WORD}",
                       instruction);
    ch_strvec_pushf(resolved, "%.*s%s%s", start, instruction, base.data, rest);
    return 0;
}

int dockerfile_resolve_bases(const char *const *instructions, const char *const *arguments,
                             ch_strvec *resolved, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec known = {0};
    ch_strvec_push(&known, "BUILDARCH=" HOST_ARCH, "TARGETARCH=" HOST_ARCH, "BUILDOS=linux",
                   "TARGETOS=linux");
    bool in_stage = false; /* FROM knows only the arguments that come before the first stage */
    CH_EACH_STRING (instruction, instructions) {
        const char *declared = build_arguments_of(instruction, "ARG");
        bool starts_stage = build_arguments_of(instruction, "FROM");
        if (declared && !in_stage)
            declare_arguments(declared, arguments, &known);
        if (!starts_stage)
            ch_strvec_push(resolved, instruction);
        else if (resolve_base(instruction, &known, resolved, err) < 0)
            return -1;
        in_stage |= starts_stage;
    }
    return 0;
}
