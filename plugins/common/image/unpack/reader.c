/* Decompresses and reads a layer's tar file, with limits against decompression bombs. */
#include "reader.h"

#include <sys/stat.h>

/* An image may expand to EXPANSION_LIMIT times its compressed size, plus EXPANSION_ALLOWANCE bytes.
 * Real layers expand three to five times. The allowance is for small layers with many empty files,
 * and an image gets it once, however many layers it has. */
#define EXPANSION_LIMIT 200
#define EXPANSION_ALLOWANCE (256ULL << 20)
#define IMAGE_BYTE_LIMIT (128ULL << 30)
#define IMAGE_FILE_LIMIT 4000000
/* What a file counts for beside its content, since empty files compress well. */
#define FILE_COST 512
#define EXPANSION_MESSAGE "it expands to more than 200 times its size, as a decompression bomb does"

static int fail_from(struct archive *archive, ch_error *err)
{
    const char *cause = archive_error_string(archive);
    return ch_fail(err, "%s", cause ? cause : "it is damaged");
}

static bool expands_too_much(const struct usage *usage)
{
    uint64_t limit = EXPANSION_ALLOWANCE + EXPANSION_LIMIT * usage->packed;
    return usage->streamed > limit || usage->bytes + FILE_COST * usage->files > limit;
}

static la_ssize_t read_block(struct archive *tar, void *data, const void **block)
{
    struct reader *reader = data;
    la_ssize_t length = archive_read_data(reader->compressed, reader->block, sizeof reader->block);
    if (length < 0) {
        archive_copy_error(tar, reader->compressed);
        return -1;
    }
    reader->usage->streamed += (uint64_t)length;
    if (expands_too_much(reader->usage)) {
        archive_set_error(tar, EFBIG, EXPANSION_MESSAGE);
        return -1;
    }
    SHA256Update(&reader->digest, (const uint8_t *)reader->block, (size_t)length);
    *block = reader->block;
    return length;
}

int reader_open(struct reader *reader, const char *path, struct usage *usage, ch_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return ch_fail(err, "its file is missing");
    reader->usage = usage;
    usage->packed += (uint64_t)status.st_size;
    SHA256Init(&reader->digest);

    struct archive *compressed = reader->compressed = archive_read_new();
    archive_read_support_filter_gzip(compressed);
    archive_read_support_filter_zstd(compressed);
    archive_read_support_format_raw(compressed);
    struct archive_entry *whole;
    if (archive_read_open_filename(compressed, path, sizeof reader->block) != ARCHIVE_OK ||
        archive_read_next_header(compressed, &whole) != ARCHIVE_OK)
        return fail_from(compressed, err);

    reader->tar = archive_read_new();
    archive_read_support_format_tar(reader->tar);
    if (archive_read_open(reader->tar, reader, NULL, read_block, NULL) != ARCHIVE_OK)
        return fail_from(reader->tar, err);
    return 0;
}

int reader_count_file(struct reader *reader, ch_error *err)
{
    if (++reader->usage->files > IMAGE_FILE_LIMIT)
        return ch_fail(err, "the image has more than %d files", IMAGE_FILE_LIMIT);
    return expands_too_much(reader->usage) ? ch_fail(err, EXPANSION_MESSAGE) : 0;
}

int reader_next(struct reader *reader, struct archive_entry **entry, ch_error *err)
{
    /* A warning means a name that is not in our locale. Its bytes are used as they are. */
    int result = archive_read_next_header(reader->tar, entry);
    if (result == ARCHIVE_EOF)
        return 0;
    if ((result != ARCHIVE_OK && result != ARCHIVE_WARN) || !archive_entry_pathname(*entry))
        return fail_from(reader->tar, err);
    uint64_t size = (uint64_t)archive_entry_size(*entry);
    if (size > IMAGE_BYTE_LIMIT - reader->usage->bytes)
        return ch_fail(err, "the image is larger than %llu GiB", IMAGE_BYTE_LIMIT >> 30);
    reader->usage->bytes += size;
    return reader_count_file(reader, err) < 0 ? -1 : 1;
}

int reader_copy(struct reader *reader, int fd, ch_error *err)
{
    if (archive_read_data_into_fd(reader->tar, fd) == ARCHIVE_OK)
        return 0;
    return archive_errno(reader->tar) == ENOSPC ? ch_fail(err, "the disk is full")
                                                : fail_from(reader->tar, err);
}

int reader_finish(struct reader *reader, char digest[SHA256_DIGEST_STRING_LENGTH], ch_error *err)
{
    const void *ignored;
    la_ssize_t length;
    do
        length = read_block(reader->tar, reader, &ignored);
    while (length > 0);
    SHA256End(&reader->digest, digest);
    return length < 0 ? fail_from(reader->tar, err) : 0;
}

void reader_close(struct reader *reader)
{
    archive_read_free(CH_TAKE(reader->tar));
    archive_read_free(CH_TAKE(reader->compressed));
}
