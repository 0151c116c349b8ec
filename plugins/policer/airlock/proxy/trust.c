/* The files through which programs in the sandbox trust the authority. */
#include "../rules/channel.h"
#include "authority.h"
#include "util/ca_files.h"
#include "util/file.h"
#include "util/text.h"

#include <openssl/pem.h>

typedef struct trust_files {
    BIO *bundle;
    ch_strbuf entries; /* of the Java store */
    size_t count;
} trust_files;

const char *const *authority_host_bundles(void)
{
    static ch_strvec paths;
    if (!paths.count) {
        const char *standard = ch_getenv(X509_get_default_cert_file_env());
        ch_strvec_push(&paths, standard ? standard : X509_get_default_cert_file());
        ch_host_ca_files(&paths);
    }
    return ch_strvec_list(&paths);
}

static void add_number(ch_strbuf *out, uint64_t number, int bytes)
{
    while (bytes--)
        ch_strbuf_add(out, &(uint8_t){(uint8_t)(number >> (8 * bytes))}, 1);
}

static void add_name(ch_strbuf *out, const char *name)
{
    add_number(out, strlen(name), 2);
    ch_strbuf_puts(out, name);
}

static void add_certificate(trust_files *files, const unsigned char *der, long length)
{
    enum {
        TRUSTED_CERTIFICATE = 2
    };
    CH_AUTO char *alias = ch_format("airlock-%zu", files->count++);
    PEM_write_bio(files->bundle, PEM_STRING_X509, "", der, length);
    add_number(&files->entries, TRUSTED_CERTIFICATE, 4);
    add_name(&files->entries, alias);
    add_number(&files->entries, 0, 8); /* the date */
    add_name(&files->entries, "X.509");
    add_number(&files->entries, (uint64_t)length, 4);
    ch_strbuf_add(&files->entries, der, (size_t)length);
}

/* Copies the certificates without parsing them, since parsing is what makes loading a bundle
 * slow. */
static void add_bundle(trust_files *files, const char *path)
{
    BIO *file = BIO_new_file(path, "r");
    char *kind, *headers;
    unsigned char *der;
    long length;
    while (file && PEM_read_bio(file, &kind, &headers, &der, &length)) {
        if (ch_equal(kind, PEM_STRING_X509))
            add_certificate(files, der, length);
        OPENSSL_free(kind);
        OPENSSL_free(headers);
        OPENSSL_free(der);
    }
    BIO_free(file);
}

/* Some hosts have no bundle, only a folder with a file for each root, named after its hash. */
static void add_folder(trust_files *files, const char *folder)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    (void)ch_list_folder(folder, &names, &(ch_error){0});
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_format("%s/%s", folder, name);
        if (strspn(name, "0123456789abcdef") == 8 && name[8] == '.')
            add_bundle(files, path);
    }
}

static void add_roots(trust_files *files)
{
    const char *const *bundles = authority_host_bundles();
    const char *given = ch_getenv(X509_get_default_cert_dir_env());
    CH_AUTO_STRVEC ch_strvec folders = {0};
    if (access(bundles[0], R_OK) != 0)
        ch_strvec_split(&folders, given ? given : X509_get_default_cert_dir(), ":");
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        add_folder(files, folder);
    CH_EACH_STRING (path, bundles)
        add_bundle(files, path);
}

/* JKS, which every Java reads: a header, the entries, and a digest keyed with the password. */
static int write_store(const trust_files *files, const char *folder, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf store = {0};
    for (const char *at = TRUST_STORE_PASSWORD; *at; at++)
        add_number(&store, (uint8_t)*at, 2);
    ch_strbuf_puts(&store, "Mighty Aphrodite"); /* a fixed text that JKS puts in the digest */
    size_t start = store.length;
    add_number(&store, 0xfeedfeed, 4); /* the magic number */
    add_number(&store, 2, 4);          /* the format's version */
    add_number(&store, files->count, 4);
    ch_strbuf_add(&store, files->entries.data, files->entries.length);
    unsigned char digest[SHA_DIGEST_LENGTH];
    if (!SHA1((const unsigned char *)store.data, store.length, digest))
        return ch_fail(err, "OpenSSL has no SHA-1 for Java's trust store");
    ch_strbuf_add(&store, digest, sizeof digest);
    return ch_write_below(folder, TRUST_STORE, store.data + start, store.length - start, 0644,
                          false, err);
}

static void trust_files_free(trust_files *files)
{
    BIO_free(files->bundle);
    ch_strbuf_free(&files->entries);
}

int authority_publish(const run_authority *ca, const char *folder, bool with_roots, ch_error *err)
{
    CH_CLEANUP(trust_files_free) trust_files files = {.bundle = BIO_new(BIO_s_mem())};
    unsigned char *der = NULL;
    int length = i2d_X509(ca->certificate, &der);
    if (!files.bundle || length <= 0)
        return ch_fail(err, "OpenSSL cannot write a certificate");
    add_certificate(&files, der, length);
    OPENSSL_free(der);

    if (with_roots)
        add_roots(&files);
    char *text;
    size_t size = (size_t)BIO_get_mem_data(files.bundle, &text);
    if (ch_make_folders(folder, 0755, err) < 0 ||
        ch_write_below(folder, TRUST_BUNDLE, text, size, 0644, false, err) < 0)
        return -1;
    return write_store(&files, folder, err);
}
