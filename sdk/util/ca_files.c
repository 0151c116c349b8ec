#include "util/ca_files.h"

#include "util/file.h"
#include "util/path.h"
#include "util/settings_file.h"
#include "util/text.h"

const char *const ch_ca_variables[] = {
    "SSL_CERT_FILE", /* OpenSSL, Go, .NET, Python, Ruby, rustls */
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NIX_SSL_CERT_FILE",
    "CODEX_CA_CERTIFICATE",
    NULL};

/* A relative path would be one of the project's, which is not trusted. */
static void add_file(const char *path, ch_strvec *paths)
{
    if (path && path[0] == '/' && !ch_list_has(ch_strvec_list(paths), path))
        ch_strvec_push(paths, path);
}

static void add_folder(const char *folder, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    (void)ch_list_folder(folder, &names, &(ch_error){0});
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        const char *dot = strrchr(name, '.');
        CH_AUTO char *path = ch_path_join(folder, name);
        /* OpenSSL finds a certificate by a symlink named HASH.0. */
        CH_AUTO char *real = dot && ch_list_has(CH_LIST(".crt", ".pem", ".0", ".1"), dot)
                                 ? realpath(path, NULL)
                                 : NULL;
        add_file(real, paths);
    }
}

void ch_ca_files_in(const char *folder, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_push(&folders, folder);
    ch_list_real_folders(folder, &folders);
    CH_EACH_STRING (each, ch_strvec_list(&folders))
        add_folder(each, paths);
}

static void add_from_settings(const char *const *places, const char *key, ch_strvec *paths)
{
    CH_AUTO_STRVEC ch_strvec pairs = {0};
    const char *home = ch_getenv("HOME") ? getenv("HOME") : "/";
    CH_EACH_STRING (place, places)
        (void)ch_read_settings_file(place, &pairs, &(ch_error){0});
    for (size_t i = 0; i < pairs.count; i += 2) {
        CH_AUTO char *path = ch_path_expand(pairs.items[i + 1], home, ".");
        if (ch_equal(pairs.items[i], key))
            add_file(path, paths);
    }
}

void ch_host_ca_files(ch_strvec *paths)
{
    CH_EACH_STRING (name, ch_ca_variables)
        add_file(ch_getenv(name), paths);
    add_file(ch_getenv("NPM_CONFIG_CAFILE"), paths);
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_split(&folders, getenv("SSL_CERT_DIR"), ":");
    ch_strvec_split(&folders, getenv("GIT_SSL_CAPATH"), ":");
    /* The system's own folder holds only what the system's bundle does, in hundreds of files. */
    CH_EACH_STRING (folder, ch_strvec_list(&folders))
        if (folder[0] == '/' && !ch_equal(folder, "/etc/ssl/certs"))
            add_folder(folder, paths);
    add_from_settings(CH_LIST("~/.npmrc"), "cafile", paths);
    add_from_settings(CH_LIST("~/.config/pip/pip.conf", "~/.pip/pip.conf"), "cert", paths);
}
