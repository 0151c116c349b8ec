#include "range.h"

#include "util/text.h"

#include <inttypes.h>

#define NO_END ((uint64_t)INT64_MAX)

/* Reads the number before `separator`, or before the end if that is NUL, and moves past both. */
static bool take_number(const char **text, char separator, uint64_t *number)
{
    size_t length = strspn(*text, "0123456789");
    CH_AUTO char *digits = ch_copy_n(*text, length);
    if ((*text)[length] != separator || !ch_parse_number(digits, NO_END, number))
        return false;
    *text += length + (separator != '\0');
    return true;
}

static bool parse_request(const char *header, byte_range *range)
{
    const char *text = ch_skip_prefix(header, "bytes=");
    if (!text)
        return false;
    range->last = NO_END;
    range->from_end = *text == '-';
    if (range->from_end) {
        text++;
        return take_number(&text, '\0', &range->last);
    }
    return take_number(&text, '-', &range->first) &&
           (!*text || take_number(&text, '\0', &range->last)) && range->first <= range->last;
}

static uint64_t minus(uint64_t number, uint64_t amount)
{
    return number > amount ? number - amount : 0;
}

void range_widen(byte_range *range, size_t margin, http_message *request)
{
    /* Azure's clients use a header of their own, and its servers take either. */
    const char *header = http_header_value(request, "X-Ms-Range");
    if (!header)
        header = http_header_value(request, "Range");
    CH_AUTO_STRBUF ch_strbuf wider = {0};
    range->margin = margin;
    range->widened = header && parse_request(header, range);
    if (range->widened) {
        ch_strbuf_puts(&wider, "bytes=");
        if (!range->from_end)
            ch_strbuf_printf(&wider, "%" PRIu64, minus(range->first, margin));
        ch_strbuf_puts(&wider, "-");
        if (range->from_end || range->last != NO_END)
            ch_strbuf_printf(&wider, "%" PRIu64, range->last + margin);
        /* A part of a compressed body could not be searched. */
        http_set_header(request, "Accept-Encoding", "identity");
    }
    http_set_header(request, "Request-Range", NULL);
    http_set_header(request, "X-Ms-Range", NULL);
    http_set_header(request, "Range", wider.data);
}

int range_narrow(byte_range *range, http_message *response)
{
    const char *header = http_header_value(response, "Content-Range");
    const char *text = header ? ch_skip_prefix(header, "bytes ") : NULL;
    uint64_t start, end, total;
    /* Refuse a part that we did not widen, since it has no margins, or one that is malformed. */
    if (!range->widened || !text || !take_number(&text, '-', &start) ||
        !take_number(&text, '/', &end) || !take_number(&text, '\0', &total) || start > end ||
        end >= total)
        return 502;
    uint64_t first = range->from_end ? minus(total, range->last) : range->first;
    if (first >= total)
        return 416;
    /* An origin may send less than was asked for, and then its last bytes are the margin. */
    uint64_t limit = end + 1 == total ? total : minus(end + 1, range->margin);
    if (!range->from_end && range->last < limit)
        limit = range->last + 1;
    if (start > minus(first, range->margin) || first >= limit)
        return 502;

    range->skip = first - start;
    range->keep = response->length = limit - first;
    response->framing = HTTP_BY_LENGTH;
    CH_AUTO char *value =
        ch_format("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, first, limit - 1, total);
    http_set_header(response, "Content-Range", value);
    return 206;
}

void range_trim(byte_range *range, http_buffer *piece)
{
    size_t skipped = range->skip < piece->length ? (size_t)range->skip : piece->length;
    http_buffer_consume(piece, skipped);
    range->skip -= skipped;
    if (piece->length > range->keep)
        piece->length = (size_t)range->keep;
    range->keep -= piece->length;
}
