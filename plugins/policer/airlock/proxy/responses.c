/* Puts placeholders back in the place of real secrets, in all that a secret's host answers. */
#include "decompress.h"
#include "framed.h"
#include "proxy.h"
#include "range.h"
#include "util/text.h"

#include <strings.h>

struct response_search {
    redactor secrets;
    byte_range range;
    bool trimming;              /* the body has the margins of `range` */
    decompressor *decompressor; /* or NULL */
    http_buffer decompressed;
    framed_function *redact_frames; /* NULL for a plain body */
    framed_stream frames;
};

/* These ask for a form of the body that cannot be searched, such as a delta or UTF-16. */
static const char *const dropped_offers[] = {"Sec-WebSocket-Extensions", "A-IM", "Accept-Charset",
                                             NULL};
/* gRPC and Connect compress each message by itself, if one of these allows it. */
static const char *const message_encoding_offers[] = {"Grpc-Accept-Encoding",
                                                      "Connect-Accept-Encoding", NULL};
/* These say that a response has such a form. */
static const char *const unsearchable_encodings[] = {"Connect-Content-Encoding", "IM", NULL};

/* Offers the origin only gzip and deflate. Brotli and Zstandard need megabytes for each response,
 * so the sandbox could use up memory by opening many and not reading them. */
static void keep_cheap_encodings(http_message *request)
{
    const char *header = http_header_value(request, "Accept-Encoding");
    CH_AUTO_STRVEC ch_strvec offers = {0}, known = {0};
    if (!header)
        return;
    ch_strvec_split(&offers, header, ",");
    CH_EACH_STRING (offer, ch_strvec_list(&offers)) {
        CH_AUTO char *name = ch_copy_n(offer, strcspn(offer, "; "));
        if (ch_list_has_any_case(CH_LIST("gzip", "deflate"), name))
            ch_strvec_push(&known, offer);
    }
    CH_AUTO char *value = ch_list_join(ch_strvec_list(&known), ", ");
    http_set_header(request, "Accept-Encoding", known.count ? value : "identity");
}

/* Basic authentication encodes the secret in base64, where a plain search misses it. So the encoded
 * value that was sent is also replaced, by the one that the client gave. */
static void add_basic(redactor *secrets, const char *given, const char *sent)
{
    const char *encoded = sent ? ch_skip_prefix(sent, "Basic ") : NULL;
    if (encoded && given && strncasecmp(given, "Basic ", strlen("Basic ")) == 0)
        redact_add_secret(secrets, encoded, given + strlen("Basic "));
}

void responses_prepare(http_exchange *exchange, const char *given_authorization)
{
    const credentials *all = &((const proxy *)exchange->owner)->secrets;
    request_check *judged = exchange->data;
    http_message *request = &exchange->request;
    redactor secrets = {0};
    for (size_t i = 0; i < all->count; i++)
        if (credential_is_for(&all->items[i], &judged->target))
            redact_add_secret(&secrets, all->items[i].value, all->items[i].placeholder);
    if (!secrets.count)
        return;
    add_basic(&secrets, given_authorization, http_header_value(request, "Authorization"));
    judged->search = ch_alloc(sizeof *judged->search);
    judged->search->secrets = secrets;

    keep_cheap_encodings(request);
    range_widen(&judged->search->range, secrets.longest, request);
    CH_EACH_STRING (name, dropped_offers)
        http_set_header(request, name, NULL);
    CH_EACH_STRING (name, message_encoding_offers)
        http_set_header(request, name, http_header_value(request, name) ? "identity" : NULL);
}

void responses_redact_fields(response_search *search, http_message *fields)
{
    if (!search)
        return;
    for (size_t i = 0; i < fields->header_count; i++) {
        http_header *header = &fields->headers[i];
        redact_string(&search->secrets, &header->value);
        /* A name's letter case may have been changed on the way. */
        for (size_t j = 0; j < search->secrets.count; j++) {
            if (strcasestr(header->name, search->secrets.pairs[j].real)) {
                free(header->name);
                header->name = ch_copy("X-Airlock-Redacted");
            }
        }
    }
    redact_string(&search->secrets, &fields->reason);
}

static int rewrite_body(http_exchange *exchange, http_buffer *in, bool last, http_buffer *out,
                        ch_error *err)
{
    response_search *search = ((request_check *)exchange->data)->search;
    int more = 0;
    if (search->decompressor) {
        if ((more = decompress_run(search->decompressor, in, last, &search->decompressed, err)) < 0)
            return -1;
        in = &search->decompressed;
    }
    if (search->redact_frames)
        return search->redact_frames(&search->frames, &search->secrets, in, out, err) < 0 ? -1
                                                                                          : more;
    http_buffer_consume(in,
                        redact_bytes(&search->secrets, in->data, in->length, last && !more, out));
    if (!search->trimming)
        return more;
    range_trim(&search->range, out);
    return last && search->range.keep ? ch_fail(err, "the response is shorter than its range") : 0;
}

static bool has_body(const http_exchange *exchange)
{
    const http_message *response = &exchange->response;
    return !ch_equal(exchange->request.method, "HEAD") && response->status != 204 &&
           response->status != 304 && (response->framing != HTTP_BY_LENGTH || response->length);
}

static bool is_encoded(const http_message *response, const char *header)
{
    const char *encoding = http_header_value(response, header);
    return http_header_count(response, header) > 1 ||
           (encoding && *encoding && !ch_equal_any_case(encoding, "identity"));
}

/* The client gets the body uncompressed. False if that cannot be done. */
static bool start_decompressing(response_search *search, http_message *response)
{
    CH_EACH_STRING (name, unsearchable_encodings)
        if (is_encoded(response, name))
            return false;
    if (!is_encoded(response, "Content-Encoding"))
        return true;
    if (response->status == 206 || http_header_count(response, "Content-Encoding") > 1)
        return false;
    search->decompressor = decompress_new(http_header_value(response, "Content-Encoding"));
    return search->decompressor != NULL;
}

/* Removes the headers that describe the compressed body. Its length is hidden even after a HEAD:
 * the length shrinks as the sandbox's own text in the body matches more of the secret, which would
 * let it guess the secret (the BREACH attack). */
static void describe_as_uncompressed(http_message *response, bool body)
{
    CH_EACH_STRING (
        name, CH_LIST("Content-Encoding", "Content-MD5", "Content-Digest", "Digest", "Repr-Digest"))
        http_set_header(response, name, NULL);
    if (!body && response->length)
        response->framing = HTTP_NO_FRAMING;
}

static framed_function *framing_of(const http_message *response)
{
    const char *type = http_header_value(response, "Content-Type");
    if (response->status == 101)
        return framed_redact_websocket;
    if (type && ch_skip_prefix(type, "application/grpc") && !strstr(type, "-text"))
        return framed_redact_grpc;
    if (type && ch_skip_prefix(type, "application/connect+"))
        return framed_redact_grpc;
    return NULL;
}

/* Gives false after it has refused the response. */
static bool start_search(http_exchange *exchange, response_search *search)
{
    http_message *response = &exchange->response;
    bool body = has_body(exchange);
    if (body && !start_decompressing(search, response)) {
        exchange->failure = "the response's encoding cannot be searched for secrets";
        http_refuse(exchange, 502, "%s", exchange->failure);
        return false;
    }
    if (is_encoded(response, "Content-Encoding"))
        describe_as_uncompressed(response, body);
    search->trimming = response->status == 206;
    int status = search->trimming ? range_narrow(&search->range, response) : 206;
    if (status != 206) {
        http_refuse(exchange, status, "the server cannot give that range of bytes");
        return false;
    }
    search->redact_frames = search->trimming ? NULL : framing_of(response);
    search->secrets.keep_length = search->trimming;
    if (body && !search->trimming && response->status != 101 &&
        (search->decompressor || search->secrets.changes_length))
        response->framing = HTTP_BY_CHUNKS;
    exchange->rewrite_response = rewrite_body;
    return true;
}

void responses_deliver(http_exchange *exchange)
{
    response_search *search = ((request_check *)exchange->data)->search;
    responses_redact_fields(search, &exchange->response);
    if (!search || start_search(exchange, search))
        http_deliver(exchange);
}

void responses_free(response_search *search)
{
    if (!search)
        return;
    redact_free(&search->secrets);
    decompress_free(search->decompressor);
    http_buffer_free(&search->decompressed);
    http_buffer_free(&search->frames.payload);
    free(search);
}
