#include "graphql_parse.h"

#include "util/text.h"

#include <strings.h>

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
#define DIGITS "0123456789"

/* Recursion stops at GRAPHQL_DEPTH_LIMIT. NOLINTBEGIN(misc-no-recursion) */

typedef enum token_kind {
    TOKEN_END, /* also set after an error, so that every loop ends */
    TOKEN_PUNCTUATION,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
} token_kind;

typedef struct parser {
    token_kind kind;
    const char *token; /* the current one, which ends at `rest` */
    const char *rest;
    size_t count;
    int depth;
    const char *fault;
} parser;

static void fail(parser *in, const char *fault)
{
    if (!in->fault)
        in->fault = fault;
    in->kind = TOKEN_END;
}

/* ---- Tokens. These give the end of what starts at `at`, or NULL if it is not acceptable. ----- */

/* Some servers end a comment at a form feed or at one of Unicode's line breaks. */
static const char *end_of_comment(const char *at)
{
    for (; *at && *at != '\n' && *at != '\r'; at++)
        if (((unsigned char)*at < ' ' && *at != '\t') || ch_skip_prefix(at, "\xc2\x85") ||
            ch_skip_prefix(at, "\xe2\x80\xa8") || ch_skip_prefix(at, "\xe2\x80\xa9"))
            return NULL;
    return at;
}

/* Servers disagree about where a block string ends if it holds a quote or ends in a backslash, so
 * such a string is refused. */
static const char *end_of_block_string(const char *at)
{
    const char *quote = strchr(at + 3, '"');
    bool sound = quote && quote[-1] != '\\' && strspn(quote, "\"") == 3;
    return sound ? quote + 3 : NULL;
}

static const char *end_of_string(const char *at)
{
    if (ch_skip_prefix(at, "\"\"\""))
        return end_of_block_string(at);
    for (at++; *at != '"'; at++) {
        if ((unsigned char)*at < ' ' && *at != '\t')
            return NULL;
        if (*at != '\\')
            continue;
        at++;
        bool code = *at == 'u' && strspn(at + 1, DIGITS "abcdefABCDEF") >= 4;
        /* An old server turns the escape of a quote or backslash into that character first. */
        if (code ? ch_skip_prefix(at, "u0022") || strncasecmp(at, "u005c", 5) == 0
                 : !*at || !strchr("\"\\/bfnrt", *at))
            return NULL;
    }
    return at + 1;
}

static const char *end_of_digits(const char *at)
{
    size_t count = at ? strspn(at, DIGITS) : 0;
    return count ? at + count : NULL;
}

static const char *end_of_number(const char *at)
{
    at = end_of_digits(at + (*at == '-'));
    if (at && *at == '.')
        at = end_of_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = end_of_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at && (!*at || !strchr(NAME_START ".", *at)) ? at : NULL;
}

static const char *end_of_token(const char *at, token_kind *kind)
{
    *kind = TOKEN_PUNCTUATION;
    if (strchr("!$():=@[]{}", *at))
        return at + 1;
    if (*at == '.')
        return ch_skip_prefix(at, "...");
    *kind = *at == '"' ? TOKEN_STRING : strchr(NAME_START, *at) ? TOKEN_NAME : TOKEN_NUMBER;
    if (*kind == TOKEN_NAME)
        return at + strspn(at, NAME_START DIGITS);
    return *kind == TOKEN_STRING ? end_of_string(at) : end_of_number(at);
}

static void advance(parser *in)
{
    const char *at = in->rest;
    if (in->fault)
        return;
    while (at && *(at += strspn(at, " \t\r\n,")) == '#')
        at = end_of_comment(at);
    in->kind = TOKEN_END;
    in->token = at;
    if (!at || (*at && !(in->rest = end_of_token(at, &in->kind))))
        fail(in, "a string, comment or other token is malformed or ambiguous");
    else if (++in->count > GRAPHQL_TOKEN_LIMIT)
        fail(in, "it has more than 20,000 tokens");
}

static bool is_at(const parser *in, const char *text)
{
    return (in->kind == TOKEN_PUNCTUATION || in->kind == TOKEN_NAME) &&
           ch_skip_prefix(in->token, text) == in->rest;
}

static bool take(parser *in, const char *text)
{
    bool found = is_at(in, text);
    if (found)
        advance(in);
    return found;
}

static void expect(parser *in, const char *text)
{
    if (!take(in, text))
        fail(in, "its syntax is wrong");
}

static char *take_name(parser *in)
{
    if (in->kind != TOKEN_NAME) {
        fail(in, "its syntax is wrong");
        return ch_copy("");
    }
    char *name = ch_copy_n(in->token, (size_t)(in->rest - in->token));
    advance(in);
    return name;
}

/* For the loop over a bracket's contents: false once it has taken the closing one, or failed. */
static bool has_more_before(parser *in, const char *closing)
{
    if (in->kind == TOKEN_END)
        fail(in, "a bracket is not closed");
    if (!in->fault && !take(in, closing))
        return true;
    in->depth--;
    return false;
}

static bool take_opening(parser *in, const char *bracket)
{
    if (!take(in, bracket))
        return false;
    if (++in->depth > GRAPHQL_DEPTH_LIMIT)
        fail(in, "it is nested more than 64 deep");
    return true;
}

/* ---- Values ---------------------------------------------------------------------------------- */

static cJSON *parse_value(parser *in);

static cJSON *parse_pairs(parser *in, const char *closing)
{
    cJSON *object = cJSON_CreateObject();
    while (has_more_before(in, closing)) {
        CH_AUTO char *name = take_name(in);
        expect(in, ":");
        if (cJSON_GetObjectItemCaseSensitive(object, name))
            fail(in, "an argument is given twice");
        cJSON_AddItemToObject(object, name, parse_value(in));
    }
    return object;
}

/* A quoted string has JSON's escapes. A block string is left unknown, as is one with a NUL. */
static cJSON *string_value(const parser *in)
{
    size_t length = (size_t)(in->rest - in->token);
    bool known = !ch_skip_prefix(in->token, "\"\"\"") && !memmem(in->token, length, "\\u0000", 6);
    cJSON *value = known ? cJSON_ParseWithLength(in->token, length) : NULL;
    return value ? value : cJSON_CreateNull();
}

static cJSON *parse_value(parser *in)
{
    if (take(in, "$")) {
        CH_AUTO char *name = take_name(in);
        return cJSON_CreateRaw(name);
    }
    if (take_opening(in, "{"))
        return parse_pairs(in, "}");
    if (take_opening(in, "[")) {
        cJSON *list = cJSON_CreateArray();
        while (has_more_before(in, "]"))
            cJSON_AddItemToArray(list, parse_value(in));
        return list;
    }
    cJSON *value = in->kind == TOKEN_STRING ? string_value(in) : cJSON_CreateNull();
    if (in->kind == TOKEN_END || in->kind == TOKEN_PUNCTUATION)
        fail(in, "a value is missing");
    advance(in);
    return value;
}

static void skip_directives(parser *in)
{
    while (take(in, "@")) {
        free(take_name(in));
        if (take_opening(in, "("))
            cJSON_Delete(parse_pairs(in, ")"));
    }
}

static void skip_type(parser *in)
{
    size_t lists = 0;
    while (take(in, "["))
        lists++;
    free(take_name(in));
    for ((void)take(in, "!"); lists; lists--) {
        expect(in, "]");
        (void)take(in, "!");
    }
}

static cJSON *parse_variables(parser *in)
{
    cJSON *defaults = cJSON_CreateObject();
    while (has_more_before(in, ")")) {
        expect(in, "$");
        CH_AUTO char *name = take_name(in);
        expect(in, ":");
        skip_type(in);
        if (cJSON_GetObjectItemCaseSensitive(defaults, name))
            fail(in, "a variable is declared twice");
        cJSON_AddItemToObject(defaults, name, take(in, "=") ? parse_value(in) : cJSON_CreateNull());
        skip_directives(in);
    }
    return defaults;
}

/* ---- Selections and definitions -------------------------------------------------------------- */

static void parse_selection(parser *in, graphql_node *node);

static void parse_children(parser *in, graphql_node *parent)
{
    if (!take_opening(in, "{")) {
        fail(in, "its syntax is wrong");
        return;
    }
    for (graphql_node **next = &parent->children; has_more_before(in, "}"); next = &(*next)->next)
        parse_selection(in, *next = ch_alloc(sizeof **next));
    if (!parent->children)
        fail(in, "a selection is empty");
}

static void parse_selection(parser *in, graphql_node *node)
{
    if (!take(in, "...")) {
        node->kind = GRAPHQL_FIELD;
        node->name = take_name(in);
        if (take(in, ":")) {
            free(node->name);
            node->name = take_name(in);
        }
        node->values = take_opening(in, "(") ? parse_pairs(in, ")") : NULL;
    } else if (in->kind == TOKEN_NAME && !is_at(in, "on")) {
        node->kind = GRAPHQL_SPREAD;
        node->name = take_name(in);
    } else {
        node->kind = GRAPHQL_INLINE;
        if (take(in, "on"))
            free(take_name(in));
    }
    skip_directives(in);
    if (node->kind == GRAPHQL_INLINE || (node->kind == GRAPHQL_FIELD && is_at(in, "{")))
        parse_children(in, node);
}

static void parse_definition(parser *in, graphql_node *node)
{
    if (take(in, "fragment")) {
        node->kind = GRAPHQL_FRAGMENT;
        node->name = take_name(in);
        expect(in, "on");
        free(take_name(in));
    } else if (!is_at(in, "{")) {
        if (take(in, "mutation"))
            node->kind = GRAPHQL_MUTATION;
        else if (take(in, "subscription"))
            node->kind = GRAPHQL_SUBSCRIPTION;
        else
            expect(in, "query");
        node->name = in->kind == TOKEN_NAME ? take_name(in) : NULL;
        node->values = take_opening(in, "(") ? parse_variables(in) : NULL;
    }
    skip_directives(in);
    parse_children(in, node);
}

int graphql_parse(const char *text, graphql_node **definitions, ch_error *err)
{
    parser in = {.rest = text};
    size_t count = 0;
    *definitions = NULL;
    advance(&in);
    for (graphql_node **next = definitions; in.kind != TOKEN_END; next = &(*next)->next) {
        parse_definition(&in, *next = ch_alloc(sizeof **next));
        if (++count > GRAPHQL_DEFINITION_LIMIT)
            fail(&in, "it has more than 256 operations and fragments");
    }
    if (!count)
        fail(&in, "it is empty");
    return in.fault ? ch_fail(err, "its GraphQL cannot be parsed: %s", in.fault) : 0;
}

void graphql_free(graphql_node **nodes)
{
    while (*nodes) {
        CH_AUTO graphql_node *node = *nodes;
        *nodes = node->next;
        graphql_free(&node->children);
        cJSON_Delete(node->values);
        free(node->name);
    }
}

/* NOLINTEND(misc-no-recursion) */
