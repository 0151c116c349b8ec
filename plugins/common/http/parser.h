/* llhttp, or its predecessor http-parser where a distribution lacks it, under one set of names. */
#ifndef CH_HTTP_PARSER_H
#define CH_HTTP_PARSER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef HAVE_LLHTTP
#include <llhttp.h>

typedef llhttp_t parser_state;
typedef llhttp_settings_t parser_callbacks;

static inline void parser_start(parser_state *parser, bool requests, const parser_callbacks *calls)
{
    llhttp_init(parser, requests ? HTTP_REQUEST : HTTP_RESPONSE, calls);
}

/* A callback returns this to stop the parser for good. */
static inline int parser_stop(parser_state *parser)
{
    (void)parser;
    return HPE_PAUSED;
}

/* Gives NULL and how many bytes were used, or else what is wrong with them. */
static inline const char *parser_feed(parser_state *parser, const parser_callbacks *calls,
                                      const char *bytes, size_t length, size_t *used)
{
    (void)calls;
    llhttp_errno_t code = llhttp_execute(parser, bytes, length);
    if (code != HPE_OK && code != HPE_PAUSED && code != HPE_PAUSED_UPGRADE)
        return llhttp_get_error_reason(parser);
    *used = code == HPE_OK ? length : (size_t)(llhttp_get_error_pos(parser) - bytes);
    return NULL;
}

static inline const char *parser_method(const parser_state *parser)
{
    return llhttp_method_name((llhttp_method_t)parser->method);
}

#else
#include <http_parser.h>

typedef http_parser parser_state;
typedef http_parser_settings parser_callbacks;

static inline void parser_start(parser_state *parser, bool requests, const parser_callbacks *calls)
{
    (void)calls;
    http_parser_init(parser, requests ? HTTP_REQUEST : HTTP_RESPONSE);
}

static inline int parser_stop(parser_state *parser)
{
    http_parser_pause(parser, 1);
    return 0;
}

static inline const char *parser_feed(parser_state *parser, const parser_callbacks *calls,
                                      const char *bytes, size_t length, size_t *used)
{
    *used = http_parser_execute(parser, calls, bytes, length);
    enum http_errno code = HTTP_PARSER_ERRNO(parser);
    return code == HPE_OK || code == HPE_PAUSED ? NULL : http_errno_description(code);
}

static inline const char *parser_method(const parser_state *parser)
{
    return http_method_str((enum http_method)parser->method);
}
#endif

#endif
