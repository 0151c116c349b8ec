#include "reference.h"

#include "util/text.h"

#include <fnmatch.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz" DIGITS
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    NAME_LIMIT = 512,
    TAG_LIMIT = 128,
    DIGEST_DIGITS = 64,
};

static bool made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool is_digest(const char *text)
{
    const char *digits = ch_skip_prefix(text, "sha256:");
    return digits && strlen(digits) == DIGEST_DIGITS && made_of(digits, DIGITS "abcdef");
}

static bool is_tag(const char *text)
{
    return made_of(text, LETTERS "_.-") && !strchr(".-", *text) && strlen(text) <= TAG_LIMIT;
}

static bool is_registry(const char *text)
{
    const char *port = text + strspn(text, LETTERS ".-");
    return strspn(text, LETTERS) && (!*port || (*port == ':' && made_of(port + 1, DIGITS)));
}

static bool is_path(const char *text)
{
    for (;; text++) {
        size_t length = strspn(text, LOWER "._-");
        if (!length || !strchr(LOWER, text[0]) || !strchr(LOWER, text[length - 1]))
            return false;
        text += length;
        if (*text != '/')
            return !*text;
    }
}

/* The first part names a registry only if it could not be a user's name on Docker Hub. */
static bool starts_with_registry(const char *text)
{
    size_t length = strcspn(text, "/");
    return text[length] &&
           (strspn(text, LOWER "_-*") < length || ch_skip_prefix(text, "localhost/"));
}

static char *with_registry(const char *text)
{
    const char *path = ch_skip_prefix(text, "docker.io/");
    if (!path)
        path = ch_skip_prefix(text, "index.docker.io/");
    if (!path && starts_with_registry(text))
        return ch_copy(text);
    if (!path)
        path = text;
    return ch_format("docker.io/%s%s", strchr(path, '/') || *path == '*' ? "" : "library/", path);
}

/* Ends the text at the separator, and gives what followed it or NULL. */
static char *cut(char *text, int separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

char *reference_normalise(const char *text)
{
    if (strlen(text) > NAME_LIMIT || is_digest(text))
        return NULL;
    CH_AUTO char *registry = with_registry(text);
    char *path = cut(registry, '/');
    const char *digest = cut(path, '@');
    const char *tag = cut(path, ':');
    if (!is_registry(registry) || !is_path(path) || (tag && !is_tag(tag)) ||
        (digest && !is_digest(digest)))
        return NULL;
    /* If there is a digest, the engines ignore the tag. */
    if (digest)
        return ch_format("%s/%s@%s", registry, path, digest);
    return ch_format("%s/%s:%s", registry, path, tag ? tag : "latest");
}

bool reference_may_be_id(const char *text)
{
    const char *digits = ch_skip_prefix(text, "sha256:");
    return made_of(digits ? digits : text, DIGITS "abcdef");
}

bool reference_is_pattern(const char *pattern)
{
    if (!strchr(pattern, '*')) {
        CH_AUTO char *name = reference_normalise(pattern);
        return name != NULL;
    }
    return strlen(pattern) <= NAME_LIMIT && made_of(pattern, LETTERS "._-/:@*");
}

static bool matches_in_registry(char *pattern, const char *name)
{
    CH_AUTO char *registry = ch_copy(name);
    const char *path = cut(registry, '/');
    const char *path_pattern = cut(pattern, '/');
    return fnmatch(pattern, registry, 0) == 0 && fnmatch(path_pattern, path, 0) == 0;
}

static bool matches(const char *pattern, const char *name)
{
    if (!strchr(pattern, '*')) {
        CH_AUTO char *exact = reference_normalise(pattern);
        return ch_equal(exact, name);
    }
    const char *last = strrchr(pattern, '/');
    bool versioned = ch_has_suffix(pattern, "*") || strpbrk(last ? last : pattern, ":@");
    CH_AUTO char *whole = ch_format("%s%s", pattern, versioned ? "" : ":latest");
    /* A pattern that takes any tag takes any digest. */
    if (strchr(name, '@') && ch_has_suffix(whole, ":*"))
        whole[strlen(whole) - 2] = '@';
    if (*whole == '*' && !starts_with_registry(whole))
        return fnmatch(whole, name, 0) == 0;
    CH_AUTO char *placed = with_registry(whole);
    return matches_in_registry(placed, name);
}

bool reference_allowed(const char *const *patterns, const char *text)
{
    CH_AUTO char *name = reference_normalise(text);
    CH_EACH_STRING (pattern, name ? patterns : NULL)
        if (matches(pattern, name))
            return true;
    return false;
}
