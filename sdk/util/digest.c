#include "util/digest.h"

#include "util/path.h"

#include <ctype.h>
#include <sha2.h>
#include <sys/random.h>

char *ch_digest(const void *bytes, size_t length)
{
    return SHA256Data(bytes, length, ch_alloc(SHA256_DIGEST_STRING_LENGTH));
}

char *ch_folder_id(const char *path)
{
    CH_AUTO char *name = ch_copy_n(ch_path_name(path), 32);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    CH_AUTO char *digest = ch_digest(path, strlen(path));
    return ch_format("%s-%.32s", name, digest);
}

char *ch_random_hex(size_t digits)
{
    char *text = ch_alloc(digits + 1);
    if (getentropy(text, digits) < 0)
        abort();
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[(unsigned char)text[i] & 15U];
    return text;
}
