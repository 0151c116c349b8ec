/* This allows the deprecated SHA256_Init() family. The newer EVP functions would first spend
 * milliseconds loading OpenSSL's providers. */
#define OPENSSL_API_COMPAT 10101

#include "mount/undo/helper/objects.h"

#include "util/file.h"
#include "util/path.h"

#include <openssl/sha.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#ifdef __linux__
#include <linux/fs.h>
#endif

enum {
    CHUNK_SIZE = 128 << 10,
    DISK_BLOCK = 4096,
    NAME_SIZE = 2 * HASH_SIZE + 2, /* "ab/cdef..." */
};

static const char hex_digits[] = "0123456789abcdef";

static char *folder_path;
static int folder = -1;
static _Atomic uint64_t added, draft_counter;

int objects_open(const char *store, ch_error *err)
{
    folder_path = ch_path_join(store, "objects");
    folder = ch_open_below(store, "objects", O_RDONLY | O_DIRECTORY | O_CREAT, 0700, err);
    return folder < 0 ? -1 : 0;
}

uint64_t objects_added(void)
{
    return added;
}

uint64_t objects_space(uint64_t size)
{
    return (size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

static void name_of(const uint8_t *hash, char *name)
{
    for (int i = 0; i < HASH_SIZE; i++) {
        *name++ = hex_digits[hash[i] >> 4];
        *name++ = hex_digits[hash[i] & 15];
        if (i == 0)
            *name++ = '/';
    }
    *name = '\0';
}

/* Whether the object exists and is complete. One with the wrong size was cut short by a kill or a
 * full disk, or another thread is still writing it. */
static bool is_stored(const char *name, uint64_t size)
{
    struct stat status;
    return fstatat(folder, name, &status, 0) == 0 && (uint64_t)status.st_size == size;
}

static void make_subfolder(const char *name)
{
    (void)mkdirat(folder, (const char[]){name[0], name[1], '\0'}, 0700);
}

/* Renames the temporary file `draft` to the object's name if `write_result` is 0. Otherwise removes
 * it, and returns -1. */
static int rename_or_remove_draft(const char *draft, const char *name, uint64_t size,
                                  int write_result)
{
    if (write_result == 0 && renameat(folder, draft, folder, name) == 0) {
        added += objects_space(size);
        return 0;
    }
    int cause = errno;
    (void)unlinkat(folder, draft, 0);
    errno = cause;
    return -1;
}

static int create(const char *name, int flag)
{
    return openat(folder, name, O_RDWR | O_CREAT | O_CLOEXEC | flag, 0600);
}

int objects_add_bytes(const void *bytes, size_t length, node *item)
{
    SHA256_CTX digest;
    SHA256_Init(&digest);
    SHA256_Update(&digest, bytes, length);
    SHA256_Final(item->hash, &digest);
    item->size = length;
    char name[NAME_SIZE];
    name_of(item->hash, name);
    /* A new object is written directly under its final name, because a rename would nearly double
     * the cost. is_stored() detects one that was left incomplete. */
    CH_AUTO_FD int fd = create(name, O_EXCL);
    if (fd < 0 && errno == ENOENT) {
        make_subfolder(name);
        fd = create(name, O_EXCL);
    }
    if (fd >= 0) {
        added += objects_space(length);
        return ch_write_all(fd, bytes, length);
    }
    if (errno != EEXIST)
        return -1;
    if (is_stored(name, length))
        return 0;
    CH_AUTO char *draft = ch_format("new-%llu", (unsigned long long)draft_counter++);
    fd = create(draft, O_TRUNC);
    return fd < 0 ? -1
                  : rename_or_remove_draft(draft, name, length, ch_write_all(fd, bytes, length));
}

/* Shares the blocks of two files, where the file system can. */
static bool reflink(CH_UNUSED int from, CH_UNUSED int to)
{
#ifdef FICLONE
    return ioctl(to, FICLONE, from) == 0;
#else
    return false;
#endif
}

/* Hashes what is left of `from`, and writes it to `to` unless that is -1. */
static int hash_and_copy(int from, int to, node *result)
{
    char chunk[CHUNK_SIZE];
    SHA256_CTX digest;
    SHA256_Init(&digest);
    result->size = 0;
    for (ssize_t got; (got = read(from, chunk, sizeof chunk)) != 0; result->size += (size_t)got) {
        if (got < 0 || (to >= 0 && ch_write_all(to, chunk, (size_t)got) < 0))
            return -1;
        SHA256_Update(&digest, chunk, (size_t)got);
    }
    SHA256_Final(result->hash, &digest);
    return 0;
}

static int add_large_file(int fd, node *item)
{
    CH_AUTO char *draft = ch_format("new-%llu", (unsigned long long)draft_counter++);
    CH_AUTO_FD int copy = create(draft, O_TRUNC);
    if (copy < 0)
        return -1;
    /* The file may change meanwhile, so hash the very bytes that go into the store. */
    int write_result =
        reflink(fd, copy) ? hash_and_copy(copy, -1, item) : hash_and_copy(fd, copy, item);
    char name[NAME_SIZE];
    name_of(item->hash, name);
    if (write_result == 0 && is_stored(name, item->size))
        return unlinkat(folder, draft, 0);
    if (write_result == 0)
        make_subfolder(name);
    return rename_or_remove_draft(draft, name, item->size, write_result);
}

int objects_add_file(int fd, node *item)
{
    char chunk[CHUNK_SIZE];
    if (item->size < sizeof chunk && pread(fd, chunk, sizeof chunk, 0) == (ssize_t)item->size)
        return objects_add_bytes(chunk, item->size, item);
    return add_large_file(fd, item);
}

static int open_object(const node *item)
{
    char name[NAME_SIZE];
    name_of(item->hash, name);
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        errno = EBADMSG;
    return fd;
}

static int copy_checked(const node *item, int from, int to)
{
    node found;
    if (hash_and_copy(from, to, &found) < 0)
        return -1;
    errno = EBADMSG;
    return memcmp(found.hash, item->hash, HASH_SIZE) == 0 ? 0 : -1;
}

int objects_copy_to(const node *item, int fd)
{
    CH_AUTO_FD int object = open_object(item);
    if (object < 0)
        return -1;
    return copy_checked(item, object, item->size >= CHUNK_SIZE && reflink(object, fd) ? -1 : fd);
}

int objects_read(const node *item, ch_strbuf *content)
{
    CH_AUTO_FD int object = open_object(item);
    if (object < 0 || copy_checked(item, object, -1) < 0 || lseek(object, 0, SEEK_SET) < 0)
        return -1;
    return ch_read_all(object, item->size, content);
}

static bool parse_name(const char *prefix, const char *rest, uint8_t *hash)
{
    CH_AUTO char *text = ch_format("%s%s", prefix, rest);
    if (strspn(text, hex_digits) != (size_t)2 * HASH_SIZE)
        return false;
    for (size_t i = 0; i < HASH_SIZE; i++)
        hash[i] = (uint8_t)strtoul((const char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

void objects_keep_only(bool (*is_needed)(const uint8_t *hash, void *data), void *data)
{
    CH_AUTO_STRVEC ch_strvec prefixes = {0};
    ch_error ignored;
    (void)ch_list_folder(folder_path, &prefixes, &ignored);
    CH_EACH_STRING (prefix, ch_strvec_list(&prefixes)) {
        CH_AUTO char *path = ch_path_join(folder_path, prefix);
        CH_AUTO_STRVEC ch_strvec names = {0};
        if (ch_list_folder(path, &names, &ignored) < 0)
            (void)unlink(path);
        CH_EACH_STRING (name, ch_strvec_list(&names)) {
            CH_AUTO char *object = ch_path_join(path, name);
            uint8_t hash[HASH_SIZE];
            if (!parse_name(prefix, name, hash) || !is_needed(hash, data))
                (void)unlink(object);
        }
    }
}
