/* Normalises a URL's path in the ways that different servers would, and matches it against a rule's
 * path. See url_path in url.h. */
#include "url.h"

#include <ctype.h>
#include <strings.h>

/* A chain of servers may decode a path more than once. A path that still changes after this many
 * decodings counts as ambiguous. */
enum {
    DECODINGS = 3
};

/* The byte that an escape stands for, or -1. */
static int escaped(const char *at)
{
    if (*at != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
        return -1;
    return (int)strtol((const char[]){at[1], at[2], 0}, NULL, 16);
}

static bool is_unreserved(int byte)
{
    return byte > 0 && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte));
}

/* All of these work in place, since none makes the text longer. */

static bool decode_unreserved(char *text)
{
    char *to = text;
    for (const char *at = text; *at; at++) {
        int byte = escaped(at);
        if (*at == '%' && byte < 0)
            return false;
        if (is_unreserved(byte)) {
            *to++ = (char)byte;
            at += 2;
        } else {
            *to++ = *at;
        }
    }
    *to = '\0';
    return true;
}

static void remove_dot_segments(char *text)
{
    char *to = text;
    for (const char *at = text; *at;) {
        size_t length = 1 + strcspn(at + 1, "/");
        bool dots = (length == 2 || length == 3) && strncmp(at, "/..", length) == 0;
        if (!dots) {
            memmove(to, at, length);
            to += length;
        }
        while (dots && length == 3 && to > text && *--to != '/')
            continue;
        at += length;
        if (dots && !*at)
            *to++ = '/';
    }
    *to = '\0';
}

static void uppercase_escapes(char *text)
{
    for (char *at = text; (at = strchr(at, '%')); at += 3)
        for (int i = 1; i <= 2; i++)
            at[i] = (char)toupper((unsigned char)at[i]);
}

/* Says whether there was an escape. */
static bool decode_all(char *text, bool *ambiguous)
{
    char *to = text;
    const char *at = text;
    for (; *at; at++) {
        int byte = escaped(at);
        if (byte < 0)
            byte = (unsigned char)*at;
        else
            at += 2;
        *ambiguous |= byte < ' ';
        *to++ = (char)(byte < ' ' ? '?' : byte == '\\' ? '/' : byte);
    }
    *to = '\0';
    return to != at;
}

static void loosen(char *text, bool *ambiguous)
{
    for (int round = 0; decode_all(text, ambiguous) && !*ambiguous; round++)
        *ambiguous = round == DECODINGS;
    char *to = text;
    for (const char *at = text; *at;) {
        size_t name = strcspn(at + 1, "/;"), length = 1 + strcspn(at + 1, "/");
        bool last = !at[length];
        /* Windows drops the dots and spaces at the end of a name. */
        *ambiguous |=
            name && at[1] == '.' && strspn(at + 1, ". ") >= name && !(name > 2 && at[3] == '.');
        if (name || last) {
            memmove(to, at, name + 1);
            to += name + 1;
        }
        at += length;
    }
    *to = '\0';
}

bool path_parse(const char *text, url_path *path)
{
    *path = (url_path){.sent = ch_copy(text)};
    if (!decode_unreserved(path->sent)) {
        path_free(path);
        return false;
    }
    remove_dot_segments(path->sent);
    path->strict = ch_copy(path->sent);
    uppercase_escapes(path->strict);
    path->loose = ch_copy(path->sent);
    loosen(path->loose, &path->ambiguous);
    return true;
}

void path_free(url_path *path)
{
    free(path->sent);
    free(path->strict);
    free(path->loose);
    *path = (url_path){0};
}

/* A final "*" is any rest, and a "*" between slashes is one segment. */
static bool text_matches(const char *pattern, const char *path, bool broadly)
{
    for (; *pattern; pattern++) {
        if (broadly && !*path && (!strcmp(pattern, "/") || !strcmp(pattern, "/*")))
            return true;
        if (*pattern == '*' && !pattern[1])
            return true;
        if (*pattern == '*' && pattern[1] == '/' && pattern[-1] == '/') {
            size_t segment = strcspn(path, "/");
            if (!segment)
                return false;
            path += segment;
        } else if (broadly ? strncasecmp(pattern, path, 1) == 0 : *pattern == *path) {
            path++;
        } else {
            return false;
        }
    }
    return !*path || (broadly && !strcmp(path, "/"));
}

bool path_matches(const url_path *pattern, const url_path *path, bool broadly)
{
    if (path->ambiguous)
        return broadly || !strcmp(pattern->strict, "/*");
    bool strict = text_matches(pattern->strict, path->strict, broadly);
    /* A denial needs either reading to match, and an allowing rule needs both. */
    return strict == broadly ? strict : text_matches(pattern->loose, path->loose, broadly);
}
