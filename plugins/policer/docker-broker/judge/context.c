#include "context.h"

#include "dockerfile.h"
#include "util/digest.h"
#include "util/path.h"
#include "util/text.h"

#define ZLIB_CONST
#include <zlib.h>

/* Where things are in a tar header. */
enum {
    BLOCK = 512,
    NAME_SIZE = 100,
    MODE_AT = 100,
    SIZE_AT = 124,
    SIZE_SIZE = 12,
    CHECKSUM_AT = 148,
    CHECKSUM_SIZE = 8,
    TYPE_AT = 156,
    MAGIC_AT = 257,
    PREFIX_AT = 345,
    PREFIX_SIZE = 155,
};

enum {
    GZIP_ONLY = 16 + MAX_WBITS, /* adding 16 tells zlib to expect a gzip header */
    INFLATED_PIECE = 32 << 10,
};

struct context {
    struct review *review;
    char *wanted;    /* the Dockerfile's path, from "/" */
    char *secret;    /* the random name under which the checked Dockerfile is added */
    ch_strbuf start; /* the first bytes, until they show whether it is compressed */
    /* `sniffed`: `gzip` has been decided. `ended`: the archive's end marker has been seen. */
    bool sniffed, gzip, ended;
    z_stream inflater;

    ch_strbuf header;
    uint64_t content_left, padding_left;
    ch_strbuf *kept; /* where the entry's content is collected, or NULL */
    ch_strbuf dockerfile, ignored, long_name, extended;
    bool has_ignore_file;
};

static char *rooted(const char *name)
{
    CH_AUTO char *path = ch_format("/%s", name);
    return ch_path_normalise(path);
}

struct context *context_new(struct review *review)
{
    struct context *context = ch_alloc(sizeof *context);
    const char *name = target_get(&review->target, "dockerfile");
    CH_AUTO char *random = ch_random_hex(32);
    context->review = review;
    context->wanted = rooted(*name ? name : "Dockerfile");
    context->secret = ch_format(".dockerfile.%s", random);
    target_set(&review->target, "dockerfile", context->secret);
    return context;
}

/* The value in a pax header, whose records are "LENGTH KEY=VALUE\n"; or NULL. */
static char *extended_value(const struct context *context, const char *key)
{
    const char *end = ch_strbuf_text(&context->extended) + context->extended.length;
    for (const char *record = ch_strbuf_text(&context->extended); record < end;) {
        char *rest = NULL;
        unsigned long length = strtoul(record, &rest, 10);
        if (!length || length > (size_t)(end - record))
            break;
        record += length;
        const char *value = ch_skip_prefix(rest, key);
        if (value && value < record)
            return ch_copy_n(value, (size_t)(record - value - 1));
    }
    return NULL;
}

static char *entry_path(const struct context *context)
{
    const char *header = context->header.data;
    CH_AUTO char *name = extended_value(context, " path=");
    if (name || context->long_name.length)
        return rooted(name ? name : context->long_name.data);
    bool prefixed = memcmp(header + MAGIC_AT, "ustar", sizeof "ustar") == 0;
    name =
        ch_format("%.*s/%.*s", prefixed ? PREFIX_SIZE : 0, header + PREFIX_AT, NAME_SIZE, header);
    return rooted(name);
}

/* The size is in an earlier pax header, unless `own` is set. Otherwise it is in this header: in
 * octal, or in binary if the top bit is set. */
static uint64_t entry_size(const struct context *context, bool own)
{
    const char *field = context->header.data + SIZE_AT;
    CH_AUTO char *extended = own ? NULL : extended_value(context, " size=");
    if (extended)
        return strtoull(extended, NULL, 10);
    if (!((unsigned char)*field & 0x80)) {
        CH_AUTO char *digits = ch_format("%.*s", SIZE_SIZE, field);
        return strtoull(digits, NULL, 8);
    }
    uint64_t size = 0;
    for (size_t i = SIZE_SIZE - sizeof size; i < SIZE_SIZE; i++)
        size = size << 8 | (unsigned char)field[i];
    return size;
}

static unsigned checksum(const char *header)
{
    unsigned sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += i >= CHECKSUM_AT && i < CHECKSUM_AT + CHECKSUM_SIZE ? ' ' : (unsigned char)header[i];
    return sum;
}

static ch_strbuf *choose_buffer(struct context *context, char type)
{
    if (type == 'L' || type == 'x')
        return type == 'L' ? &context->long_name : &context->extended;
    CH_AUTO char *path = entry_path(context);
    ch_strbuf_free(&context->long_name);
    ch_strbuf_free(&context->extended);
    if (type && type != '0')
        return NULL;
    if (ch_equal(path, context->wanted))
        return &context->dockerfile;
    if (!ch_equal(path, "/.dockerignore"))
        return NULL;
    context->has_ignore_file = true;
    return &context->ignored;
}

static int begin_entry(struct context *context, ch_strbuf *out)
{
    static const char zeros[BLOCK];
    const char *header = context->header.data;
    context->ended = memcmp(header, zeros, BLOCK) == 0;
    if (context->ended)
        return 0;
    if (strtoul(header + CHECKSUM_AT, NULL, 8) != checksum(header))
        return malformed(context->review,
                         "the build's context must be a tar archive, or gzipped one");
    /* 'L' and 'K' hold GNU's long name and link target for the next entry, and 'x' its pax header.
     * '1' to '6' are links, devices, folders and FIFOs, which have no content. */
    char type = header[TYPE_AT];
    bool describes_next = type == 'L' || type == 'K' || type == 'x';
    bool has_content = type < '1' || type > '6';
    context->content_left = has_content ? entry_size(context, describes_next) : 0;
    context->padding_left = (BLOCK - context->content_left % BLOCK) % BLOCK;
    context->kept = type == 'K' ? NULL : choose_buffer(context, type);
    if (context->kept && context->content_left > DOCKERFILE_LIMIT)
        return refuse(context->review,
                      "the Dockerfile, .dockerignore or a tar header is over 1 MiB");
    if (context->kept)
        ch_strbuf_truncate(context->kept, 0);
    ch_strbuf_add(out, header, BLOCK);
    ch_strbuf_truncate(&context->header, 0);
    return 0;
}

static size_t at_most(size_t length, uint64_t limit)
{
    return length < limit ? length : (size_t)limit;
}

static int feed_tar(struct context *context, const char *bytes, size_t length, ch_strbuf *out)
{
    for (size_t taken; length && !context->ended; bytes += taken, length -= taken) {
        uint64_t *left = context->content_left ? &context->content_left : &context->padding_left;
        if (*left) {
            taken = at_most(length, *left);
            if (context->kept && context->content_left)
                ch_strbuf_add(context->kept, bytes, taken);
            ch_strbuf_add(out, bytes, taken);
            *left -= taken;
            continue;
        }
        taken = at_most(length, BLOCK - context->header.length);
        ch_strbuf_add(&context->header, bytes, taken);
        if (context->header.length == BLOCK && begin_entry(context, out) < 0)
            return -1;
    }
    return 0;
}

static int feed_gzip(struct context *context, const char *bytes, size_t length, ch_strbuf *out)
{
    z_stream *inflater = &context->inflater;
    inflater->next_in = (const Bytef *)bytes;
    inflater->avail_in = (uInt)length;
    do {
        char plain[INFLATED_PIECE];
        inflater->next_out = (Bytef *)plain;
        inflater->avail_out = sizeof plain;
        int result = inflate(inflater, Z_NO_FLUSH);
        if (result == Z_STREAM_END)
            result = inflateReset(inflater);
        if (result != Z_OK && result != Z_BUF_ERROR)
            return malformed(context->review, "the build's context is not valid gzip");
        if (feed_tar(context, plain, sizeof plain - inflater->avail_out, out) < 0)
            return -1;
    } while (!context->ended && (inflater->avail_in || !inflater->avail_out));
    return 0;
}

static void add_file(ch_strbuf *out, const char *name, const ch_strbuf *content)
{
    char block[BLOCK] = {0};
    (void)snprintf(block, NAME_SIZE, "%s", name);
    memcpy(block + MODE_AT, "0000644", sizeof "0000644");
    (void)snprintf(block + SIZE_AT, SIZE_SIZE, "%011o", (unsigned)content->length);
    block[TYPE_AT] = '0';
    (void)snprintf(block + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", checksum(block));
    ch_strbuf_add(out, block, BLOCK);
    ch_strbuf_add(out, content->data, content->length);
    ch_strbuf_add(out, (char[BLOCK]){0}, (BLOCK - content->length % BLOCK) % BLOCK);
}

static int finish(struct context *context, ch_strbuf *out)
{
    struct review *review = context->review;
    CH_AUTO_STRBUF ch_strbuf judged = {0};
    ch_error err;
    if (context->content_left || context->padding_left || context->long_name.length ||
        context->extended.length)
        return malformed(review, "the build's context is cut short");
    if (!context->dockerfile.length)
        return malformed(review, "the build's context has no %s that is a regular file with text",
                         context->wanted + 1);
    if (ch_clean_text(&context->dockerfile, &err) < 0)
        return malformed(review, "the Dockerfile: %s", err.message);
    if (judge_dockerfile(review, ch_strbuf_text(&context->dockerfile), &judged) < 0)
        return -1;
    add_file(out, context->secret, &judged);
    /* The engine takes an ignored Dockerfile out of the context, so that COPY does not see it. */
    ch_strbuf_printf(&context->ignored, "\n%s\n%s", context->secret,
                     context->has_ignore_file ? "" : ".dockerignore\n");
    add_file(out, ".dockerignore", &context->ignored);
    ch_strbuf_add(out, (char[2 * BLOCK]){0}, (size_t)2 * BLOCK);
    return 0;
}

int context_feed(struct context *context, const char *bytes, size_t length, ch_strbuf *out)
{
    if (!length)
        return finish(context, out);
    if (!context->sniffed) {
        ch_strbuf_add(&context->start, bytes, length);
        if (context->start.length < 2)
            return 0;
        bytes = context->start.data;
        length = context->start.length;
        context->sniffed = true;
        context->gzip = memcmp(bytes, "\x1f\x8b", 2) == 0 &&
                        inflateInit2(&context->inflater, GZIP_ONLY) == Z_OK;
    }
    if (context->ended)
        return 0;
    return (context->gzip ? feed_gzip : feed_tar)(context, bytes, length, out);
}

void context_free(struct context *context)
{
    if (!context)
        return;
    if (context->gzip)
        inflateEnd(&context->inflater);
    ch_strbuf *buffers[] = {&context->start,   &context->header,    &context->dockerfile,
                            &context->ignored, &context->long_name, &context->extended};
    for (size_t i = 0; i < CH_COUNT(buffers); i++)
        ch_strbuf_free(buffers[i]);
    free(context->wanted);
    free(context->secret);
    free(context);
}
