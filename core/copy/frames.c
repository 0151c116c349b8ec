/* Reads and writes the frames of frames.h, and validates those that it reads. */
#include "frames.h"

#include <sys/stat.h>

FILE *frames_open(int fd, const char *mode)
{
    FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);
    if (!stream)
        fail_errno("cannot open a stream");
    return stream;
}

static void write_bytes(FILE *out, const void *bytes, size_t length)
{
    if (length && fwrite(bytes, 1, length, out) != length)
        fail_errno("cannot send or save the copied files");
}

void frames_flush(FILE *out)
{
    if (fflush(out) != 0)
        fail_errno("cannot send or save the copied files");
}

void frame_write(FILE *out, enum frame_type type, uint32_t number, const void *bytes, size_t length)
{
    struct wire_header header = {type, 0, number, (uint32_t)length};
    write_bytes(out, &header, sizeof header);
    write_bytes(out, bytes, length);
}

void frame_write_text(FILE *out, enum frame_type type, const char *text)
{
    frame_write(out, type, 0, text, strlen(text));
}

void frame_write_entry(FILE *out, enum frame_type type, uint32_t number,
                       const struct file_facts *facts, const char *path)
{
    struct wire_header header = {type, 0, number, (uint32_t)(sizeof *facts + strlen(path))};
    write_bytes(out, &header, sizeof header);
    write_bytes(out, facts, sizeof *facts);
    write_bytes(out, path, strlen(path));
}

static _Noreturn void fail_to_read(FILE *in)
{
    fail(ferror(in) && errno == EAGAIN ? "the other side stopped answering"
                                       : "the connection was closed");
}

uint32_t frame_read(FILE *in, struct frame *frame)
{
    struct wire_header *header = &frame->header;
    size_t got = fread(header, 1, sizeof *header, in);
    if (got == 0 && feof(in))
        return 0;
    if (got != sizeof *header)
        fail_to_read(in);
    if (header->length > FRAME_LIMIT || !header->type)
        fail("the other side sent a frame that is not valid");
    if (fread(frame->bytes, 1, header->length, in) != header->length)
        fail_to_read(in);
    frame->bytes[header->length] = '\0';
    return header->type;
}

bool frame_read_either(FILE *in, struct frame *frame, enum frame_type first, enum frame_type second)
{
    uint32_t type = frame_read(in, frame);
    if (!type)
        fail_to_read(in);
    if (type != first && type != second)
        fail("the other side sent a frame of type %u, where %u was expected", type, first);
    return type == first;
}

void frame_expect(FILE *in, struct frame *frame, enum frame_type type)
{
    frame_read_either(in, frame, type, type);
}

struct file_facts frame_facts(const struct frame *frame)
{
    struct file_facts facts;
    if (frame->header.length < sizeof facts)
        fail("the other side sent a frame that is too short");
    memcpy(&facts, frame->bytes, sizeof facts);
    facts.mode &= S_IFMT | 0777;
    if (facts.mode && !S_ISREG(facts.mode) && !S_ISDIR(facts.mode) && !S_ISLNK(facts.mode))
        fail("the other side sent something that is not a file, a folder or a symlink");
    return facts;
}

const char *frame_path(const struct frame *frame)
{
    (void)frame_facts(frame);
    const char *path = frame->bytes + sizeof(struct file_facts);
    bool valid = strlen(path) == frame->header.length - sizeof(struct file_facts);
    int depth = 0;
    for (const char *name = path; valid; name++) {
        size_t length = strcspn(name, "/");
        bool empty_or_dots = length <= 2 && strspn(name, ".") >= length; /* "", "." or ".." */
        valid = !empty_or_dots && ++depth <= DEPTH_LIMIT;
        name += length;
        if (!*name)
            break;
    }
    if (!valid)
        fail("the other side sent the path \"%.200s\", which is not allowed", path);
    return path;
}
