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

static void keep_known_encodings(http_message *request)
{
    const char *header = http_header_value(request, "Accept-Encoding");
    CH_AUTO_STRVEC ch_strvec offers = {0}, known = {0};
    if (!header)
        return;
    ch_strvec_split(&offers, header, ",");
    CH_EACH_STRING (offer, ch_strvec_list(&offers)) {
        CH_AUTO char *name = ch_copy_n(offer, strcspn(offer, "; "));
        if (decompress_knows(name))
            ch_strvec_push(&known, offer);
    }
    CH_AUTO char *value = ch_list_join(ch_strvec_list(&known), ", ");
    http_set_header(request, "Accept-Encoding", known.count ? value : "identity");
}

/* Basic hides the secret in base64, so what was sent is replaced by what the client gave. */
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

    keep_known_encodings(request);
    range_widen(&judged->search->range, secrets.longest, request);
    http_set_header(request, "Sec-WebSocket-Extensions", NULL);
    if (http_header_value(request, "Grpc-Accept-Encoding"))
        http_set_header(request, "Grpc-Accept-Encoding", "identity");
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

/* The client gets the body uncompressed. False if that cannot be done. */
static bool start_decompressing(response_search *search, http_message *response)
{
    const char *encoding = http_header_value(response, "Content-Encoding");
    if (http_header_count(response, "Content-Encoding") > 1)
        return false;
    if (!encoding || !*encoding || ch_equal_any_case(encoding, "identity"))
        return true;
    if (response->status == 206 || !(search->decompressor = decompress_new(encoding)))
        return false;
    CH_EACH_STRING (
        name, CH_LIST("Content-Encoding", "Content-MD5", "Content-Digest", "Digest", "Repr-Digest"))
        http_set_header(response, name, NULL);
    return true;
}

static framed_function *framing_of(const http_message *response)
{
    const char *type = http_header_value(response, "Content-Type");
    if (response->status == 101)
        return framed_redact_websocket;
    if (type && ch_skip_prefix(type, "application/grpc") && !strstr(type, "-text"))
        return framed_redact_grpc;
    return NULL;
}

/* Gives false after it has refused the response. */
static bool start_search(http_exchange *exchange, response_search *search)
{
    http_message *response = &exchange->response;
    bool body = has_body(exchange);
    if (body && !start_decompressing(search, response)) {
        exchange->failure = "the response's Content-Encoding cannot be searched for secrets";
        http_refuse(exchange, 502, "%s", exchange->failure);
        return false;
    }
    search->trimming = search->range.widened && response->status == 206;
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
