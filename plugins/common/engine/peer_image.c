/* Runs copy-peer (see core/copy/peer.c) on an engine, from an image that holds nothing else. */
#include "parts.h"

#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    PROGRAM_LIMIT = 64 << 20,
    TAR_BLOCK = 512,
};

/* Adds a member in the ustar format. */
static void add_to_tar(ch_strbuf *tar, const char *name, char type, const ch_strbuf *content)
{
    enum {
        MODE_AT = 100,
        CHECKSUM_AT = 148,
        CHECKSUM_SIZE = 8,
        TYPE_AT = 156,
        MAGIC_AT = 257
    };
    char header[TAR_BLOCK] = "";
    size_t size = content ? content->length : 0;
    (void)snprintf(header, MODE_AT, "%s", name);
    /* Mode, UID, GID, size and mtime in octal, then spaces in place of the checksum. */
    (void)snprintf(header + MODE_AT, TAR_BLOCK - MODE_AT, "%07o %07o %07o %011zo %011o %*s",
                   content ? 0755 : 0777, 0, 0, size, 0, CHECKSUM_SIZE, "");
    header[TYPE_AT] = type;
    memcpy(header + MAGIC_AT, (const char[]){'u', 's', 't', 'a', 'r', 0, '0', '0'}, 8);
    unsigned sum = 0;
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += (unsigned char)header[i];
    (void)snprintf(header + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum);
    ch_strbuf_add(tar, header, TAR_BLOCK);
    if (content)
        ch_strbuf_add(tar, content->data, size);
    /* Pad the content to a whole block. */
    ch_strbuf_add(tar, (const char[TAR_BLOCK]){0}, (TAR_BLOCK - size % TAR_BLOCK) % TAR_BLOCK);
}

/* A new volume takes its mode from the image's folder, and so can be written by any user. */
static int import_image(const ch_host *host, const char *scratch, const ch_strbuf *program,
                        const char *image, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf tar = {0};
    /* Type '0' is a file and '5' is a folder. Two blocks of zeros end the archive. */
    add_to_tar(&tar, "." PEER_PROGRAM, '0', program);
    add_to_tar(&tar, "." PEER_VOLUME "/", '5', NULL);
    add_to_tar(&tar, "." PEER_STORE "/", '5', NULL);
    ch_strbuf_add(&tar, (const char[2 * TAR_BLOCK]){0}, 2 * (size_t)TAR_BLOCK);
    CH_AUTO char *path = ch_path_join(scratch, "peer.tar");
    if (ch_write_below(scratch, "peer.tar", tar.data, tar.length, 0600, false, err) < 0)
        return -1;
    return engine_call(host, CH_LIST("import", path, image), NULL, err);
}

int engine_run_peer(const ch_host *host, const char *program, const char *scratch,
                    const char *const *flags, const char *const *words, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    if (ch_read_file(program, PROGRAM_LIMIT, &bytes, err) <= 0)
        return ch_fail_errno(err, "cannot read %s", program);
    CH_AUTO char *digest = ch_digest(bytes.data, bytes.length);
    CH_AUTO char *image = ch_format("localhost/copilot_here-files:%.16s", digest);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    engine_begin_run(host->state, "none", &argv);
    ch_strvec_extend(&argv, flags);
    ch_strvec_push(&argv, "--entrypoint", PEER_PROGRAM, "--", image);
    ch_strvec_extend(&argv, words);
    if (engine_call(host, ch_strvec_list(&argv) + 1, NULL, err) == 0)
        return 0;
    if (!strstr(err->message, image) || import_image(host, scratch, &bytes, image, err) < 0)
        return -1;
    return engine_call(host, ch_strvec_list(&argv) + 1, NULL, err);
}
