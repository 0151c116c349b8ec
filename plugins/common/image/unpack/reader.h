/* Reads a tar file that may be compressed, within limits, and takes the digest of the plain tar. */
#ifndef CH_UNPACK_READER_H
#define CH_UNPACK_READER_H

#include "util/base.h"

#include <archive.h>
#include <archive_entry.h>
#include <sha2.h>

/* What the layers of one image have used so far. */
struct usage {
    uint64_t packed;   /* sizes of the layers as they came */
    uint64_t streamed; /* bytes of the plain tars */
    uint64_t bytes;    /* sizes of their files, which may be sparse */
    uint64_t files;
};

struct reader {
    struct archive *compressed, *tar;
    SHA2_CTX digest;
    struct usage *usage;
    char block[1 << 17];
};

int reader_open(struct reader *reader, const char *path, struct usage *usage, ch_error *err);
/* Gives 1 and the next entry, 0 at the end, or -1. */
int reader_next(struct reader *reader, struct archive_entry **entry, ch_error *err);
/* Counts one more file or folder against the image's limit. */
int reader_count_file(struct reader *reader, ch_error *err);
/* Writes the content of the current entry. */
int reader_copy(struct reader *reader, int fd, ch_error *err);
/* Reads what follows the last entry, and gives the digest of the whole. */
int reader_finish(struct reader *reader, char digest[SHA256_DIGEST_STRING_LENGTH], ch_error *err);
void reader_close(struct reader *reader);

#endif
