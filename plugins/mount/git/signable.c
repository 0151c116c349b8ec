#include "mount/git/signable.h"

#include "util/text.h"

/* The skip_ functions return the text after one header line, or NULL if that line does not match.
 * They accept NULL, so that calls can be chained. */

static const char *skip_line(const char *at, const char *name)
{
    const char *value = at ? ch_skip_prefix(at, name) : NULL;
    const char *end = value ? strchr(value, '\n') : NULL;
    return end && end > value ? end + 1 : NULL;
}

static const char *skip_object_id(const char *at, const char *name)
{
    const char *id = at ? ch_skip_prefix(at, name) : NULL;
    size_t digits = id ? strspn(id, "0123456789abcdef") : 0;
    return (digits == 40 || digits == 64) && id[digits] == '\n' ? id + digits + 1 : NULL;
}

/* The line is "ROLE Name <address> SECONDS ZONE". */
static bool has_address(const char *line, const char *address)
{
    CH_AUTO char *copy = ch_copy_n(line, strcspn(line, "\n"));
    char *start = strchr(copy, '<');
    char *end = start ? strchr(start, '>') : NULL;
    if (!end || end[1 + strspn(end + 1, " 0123456789+-")])
        return false;
    *end = '\0';
    return ch_equal_any_case(start + 1, address);
}

/* Whether the remaining headers are only "encoding" and "mergetag". A second committer or tagger
 * there could be the one that another program shows. */
static bool has_plain_ending(const char *at)
{
    while (at && *at != '\n') {
        const char *next = skip_line(at, "encoding ");
        next = next ? next : skip_line(at, "mergetag ");
        if (!next && *at == ' ' && strchr(at, '\n'))
            next = strchr(at, '\n') + 1;
        at = next;
    }
    return at;
}

const char *signable_fault(const char *text, size_t length, const char *address)
{
    const char *at = skip_object_id(text, "tree ");
    const char *role = at ? "committer " : "tagger ";
    if (at) {
        while (skip_object_id(at, "parent "))
            at = skip_object_id(at, "parent ");
        at = skip_line(at, "author ");
    } else {
        at = skip_line(skip_line(skip_object_id(text, "object "), "type "), "tag ");
    }
    if (strlen(text) != length || !at || !has_plain_ending(skip_line(at, role)))
        return "only git's commits and tags are signed";
    if (!has_address(at, address))
        return "only commits and tags in your own e-mail address are signed; leave user.email as "
               "it is, or pass --no-gpg-sign";
    return NULL;
}
