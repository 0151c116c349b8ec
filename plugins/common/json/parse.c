/* Strict parsing: checks the text before cJSON reads it, and looks for duplicate keys
 * afterwards. */
#include "common/json/json.h"

typedef struct scanner {
    const char *at, *end;
    int line;
} scanner;

static bool is_next(const scanner *scan, const char *characters)
{
    return scan->at < scan->end && *scan->at && strchr(characters, *scan->at);
}

static size_t skip(scanner *scan, const char *characters)
{
    const char *start = scan->at;
    while (is_next(scan, characters))
        scan->line += *scan->at++ == '\n';
    return (size_t)(scan->at - start);
}

static bool take(scanner *scan, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, word, length) != 0)
        return false;
    scan->at += length;
    return true;
}

/* Consumes one multibyte UTF-8 character. Returns false if it is malformed, overlong or a
 * surrogate. */
static bool take_multibyte(scanner *scan)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)*scan->at++;
    int more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    uint32_t code = first & (0x3fU >> more);
    for (int i = 0; i < more; i++) {
        if (scan->at == scan->end || (*scan->at & 0xc0) != 0x80)
            return false;
        code = code << 6 | (*scan->at++ & 0x3fU);
    }
    return more && first < 0xf8 && code >= smallest[more] && code <= 0x10ffff &&
           (code < 0xd800 || code > 0xdfff);
}

/* The next five functions return NULL on success, or a message that says what is wrong. */

static const char *take_escape(scanner *scan)
{
    if (take(scan, "u0000"))
        return "a string holds \\u0000";
    if (!take(scan, "u")) {
        if (!is_next(scan, "\"\\/bfnrt"))
            return "a string holds an unknown escape; write a backslash as \\\\";
        scan->at++;
        return NULL;
    }
    for (int i = 0; i < 4; i++, scan->at++)
        if (!is_next(scan, "0123456789abcdefABCDEF"))
            return "\\u needs four hexadecimal digits";
    return NULL;
}

static const char *take_string(scanner *scan)
{
    while (!take(scan, "\"")) {
        const char *fault = NULL;
        if (scan->at == scan->end || *scan->at == '\n')
            fault = "a string is not closed";
        else if ((unsigned char)*scan->at < ' ')
            fault = "a string holds a control character";
        else if ((unsigned char)*scan->at >= 0x80)
            fault = take_multibyte(scan) ? NULL : "a string is not UTF-8";
        else if (*scan->at++ == '\\')
            fault = take_escape(scan);
        if (fault)
            return fault;
    }
    return NULL;
}

static const char *take_number(scanner *scan)
{
    static const char digits[] = "0123456789";
    (void)take(scan, "-");
    bool valid = take(scan, "0") || skip(scan, digits);
    if (take(scan, "."))
        valid = valid && skip(scan, digits);
    if (take(scan, "e") || take(scan, "E"))
        valid = valid && (skip(scan, "+-") < 2) && skip(scan, digits);
    return valid && !is_next(scan, digits) ? NULL : "a number is malformed";
}

static const char *take_scalar(scanner *scan)
{
    if (take(scan, "\""))
        return take_string(scan);
    if (is_next(scan, "-0123456789"))
        return take_number(scan);
    if (take(scan, "true") || take(scan, "false") || take(scan, "null"))
        return NULL;
    if (is_next(scan, "/#"))
        return "JSON has no comments";
    return "this is not JSON; keys and text need double quotes";
}

static const char *check_tokens(scanner *scan)
{
    int depth = 0;
    const char *fault = NULL;
    while (!fault && (skip(scan, " \t\r\n:"), scan->at < scan->end)) {
        if (take(scan, ",")) {
            skip(scan, " \t\r\n");
            fault = is_next(scan, "]}") ? "there is a comma before a closing bracket" : NULL;
        } else if (take(scan, "[") || take(scan, "{")) {
            fault = ++depth > JSON_DEPTH_LIMIT ? "it is nested more than 64 deep" : NULL;
        } else if (take(scan, "]") || take(scan, "}")) {
            depth--;
        } else {
            fault = take_scalar(scan);
        }
    }
    return fault;
}

/* Counts the values that start before `item`, and returns whether it was found. JSON_DEPTH_LIMIT
 * bounds the recursion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool count_until(const cJSON *from, const cJSON *item, size_t *count)
{
    if (from == item)
        return true;
    ++*count;
    JSON_EACH (child, from)
        if (count_until(child, item, count))
            return true;
    return false;
}

/* cJSON keeps no positions. So this counts the values before the item in the tree, and then scans
 * the text past that many values. */
int json_line(const json_document *document, const cJSON *item)
{
    size_t before = 0;
    scanner scan = {document->text, document->text + document->length, 1};
    if (!count_until(document->root, item, &before))
        return 1;
    for (;;) {
        skip(&scan, " \t\r\n:,]}");
        int line = scan.line;
        if (!take(&scan, "[") && !take(&scan, "{") && take_scalar(&scan))
            return line;
        skip(&scan, " \t\r\n");
        if (!is_next(&scan, ":") && before-- == 0)
            return line;
    }
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp((*(const cJSON *const *)left)->string, (*(const cJSON *const *)right)->string);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const cJSON *find_duplicate(const cJSON *parent)
{
    size_t count = 0;
    JSON_EACH (child, parent) {
        const cJSON *found = find_duplicate(child);
        if (found)
            return found;
        count++;
    }
    if (!cJSON_IsObject(parent) || count < 2)
        return NULL;
    CH_AUTO const cJSON **sorted = ch_resize(NULL, count, sizeof(cJSON *));
    count = 0;
    JSON_EACH (child, parent)
        sorted[count++] = child;
    qsort((void *)sorted, count, sizeof(cJSON *), compare_keys);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&sorted[i - 1], &sorted[i]) == 0)
            return sorted[i];
    return NULL;
}

static int line_at(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

int json_parse(const char *text, size_t length, json_document *document, ch_error *err)
{
    scanner scan = {text, text + length, 1};
    const char *fault = check_tokens(&scan), *end = text;
    *document = (json_document){.text = text, .length = length};
    if (fault)
        return ch_fail(err, "line %d: %s", scan.line, fault);

    CH_AUTO_DOCUMENT json_document parsed = *document;
    parsed.root = cJSON_ParseWithLengthOpts(text, length, &end, false);
    if (!parsed.root)
        return ch_fail(err, "line %d: this is not JSON; look for a missing comma or bracket",
                       line_at(text, end));
    scan = (scanner){end, text + length, line_at(text, end)};
    skip(&scan, " \t\r\n");
    if (scan.at < scan.end)
        return ch_fail(err, "line %d: there is more after the end of the JSON", scan.line);
    const cJSON *twice = find_duplicate(parsed.root);
    if (twice)
        return json_fail(&parsed, twice, err, "the key \"%.100s\" appears twice", twice->string);
    document->root = CH_TAKE(parsed.root);
    return 0;
}

void json_document_free(json_document *document)
{
    json_delete(&document->root);
}
