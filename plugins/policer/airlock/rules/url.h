/* Normalises hosts and paths. The same normal form is checked against the rules and then sent. */
#ifndef AIRLOCK_URL_H
#define AIRLOCK_URL_H

#include "util/base.h"

/* Returns a name in lower case with no final dot, or an IP address in its standard form with no
 * brackets. Returns NULL for anything else, including forms of an address that only some resolvers
 * read, such as 0x7f.1. */
char *host_normalise(const char *text);
/* The same for a host, "*.example.com" or "*". */
char *host_pattern_normalise(const char *text);
bool host_matches(const char *pattern, const char *host);

/* Servers differ in what they make of %2F, "\", ";" and "//", so a path has two readings. */
typedef struct url_path {
    char *sent;     /* with no dot segments, and no escape of a character that needs none */
    char *strict;   /* that, with its escapes in capitals */
    char *loose;    /* with every escape decoded, "\" as "/", and no ";..." or doubled slash */
    bool ambiguous; /* the loose reading has a dot segment or a control character */
} url_path;

/* The path starts with a slash and has no query. False if it has a broken escape. */
bool path_parse(const char *text, url_path *path);
void path_free(url_path *path);
/* Without `broadly`, both readings of the path must match. With it, as denied rules use, either
 * reading may match, in any letter case and with or without a final slash. */
bool path_matches(const url_path *pattern, const url_path *path, bool broadly);

/* Start it as {0}. */
typedef struct url {
    bool secure;
    char *host;
    uint16_t port;
    url_path path; /* empty for a CONNECT */
    char *query;   /* with its "?", or "" */
} url;

#define AUTO_URL CH_CLEANUP(url_free)

/* These give NULL, or what is wrong. They fill in parts of the URL. */
/* "host" or "host:port", where the port defaults by `secure`. `pattern` allows wildcards. */
const char *url_parse_authority(const char *text, bool pattern, url *target);
/* "/path?query" */
const char *url_parse_resource(const char *text, url *target);
/* "https://host:port/path?query" */
const char *url_parse(const char *text, bool pattern, url *target);

/* As in a Host header. The port is left out if it is the default, unless `with_port`. */
char *url_authority(const url *target, bool with_port);
void url_free(url *target);

#endif
