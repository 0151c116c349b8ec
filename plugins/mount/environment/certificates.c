/* Makes the sandbox trust the user's own certificate authorities when the network is open. In the
 * other network modes, the policer's proxy makes the connections and supplies the certificates. */
#include "environment.h"

#include "util/ca_files.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

/* Files in the share folder: the user's certificates alone, and those with the public roots. */
#define USER_BUNDLE "certificates/own.pem"
#define FULL_BUNDLE "certificates/all.pem"

enum {
    FILE_LIMIT = 16 << 20
};

/* Most programs trust only the file that they are given, so it must have the public roots too. */
static const char *const public_roots[] = {"/etc/ssl/certs/ca-certificates.crt",
                                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                           "/etc/pki/tls/certs/ca-bundle.crt",
                                           "/etc/ssl/ca-bundle.pem",
                                           "/etc/ssl/cert.pem",
                                           NULL};

/* Where an administrator installs an authority for the whole machine. An image lacks these. */
static const char *const installed_authorities[] = {
    "/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors",
    "/etc/pki/trust/anchors", "/etc/ca-certificates/trust-source/anchors", NULL};

int certificates_add(const ch_host *host, ch_plan *plan, ch_error *err)
{
    environment *state = host->state;
    if (ch_network_of(host, plan) != CH_NETWORK_OPEN)
        return 0;
    ch_host_ca_files(&state->ca_files);
    CH_EACH_STRING (folder, CH_FIRST(ch_image, host, plan) ? installed_authorities : NULL)
        ch_ca_files_in(folder, &state->ca_files);
    CH_EACH_STRING (name, state->ca_files.count ? ch_ca_variables : NULL) {
        /* Node.js adds this file to its own roots, and reads all of it at each start. */
        bool adds_to_roots = ch_equal(name, "NODE_EXTRA_CA_CERTS");
        if (ch_add_variable(host, plan, name,
                            adds_to_roots ? CH_SANDBOX_SHARE "/" USER_BUNDLE
                                          : CH_SANDBOX_SHARE "/" FULL_BUNDLE,
                            err) < 0)
            return -1;
    }
    return 0;
}

/* Only certificates are copied, since a PEM file may hold a private key too. Gives their number. */
static int copy_certificates(const char *path, ch_strbuf *bundle, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_file(path, FILE_LIMIT, &text, err);
    if (found <= 0)
        return found < 0 ? -1 : ch_fail(err, "it does not exist");
    int count = 0;
    const char *end = ch_strbuf_text(&text);
    for (const char *start; (start = strstr(end, BEGIN));) {
        end = start + strlen(BEGIN) + strcspn(start + strlen(BEGIN), "-");
        if (ch_skip_prefix(end, END)) {
            ch_strbuf_add(bundle, start, (size_t)(end - start));
            ch_strbuf_puts(bundle, END "\n");
            count++;
        }
    }
    return count ? count : ch_fail(err, "it has no certificate in PEM format");
}

int certificates_write(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const environment *state = host->state;
    const char *share = host->place(plan)->share;
    CH_AUTO_STRBUF ch_strbuf bundle = {0};
    if (!state->ca_files.count)
        return 0;
    CH_EACH_STRING (path, ch_strvec_list(&state->ca_files))
        if (copy_certificates(path, &bundle, err) < 0)
            host->say(host, CH_LEVEL_WARNING,
                      "the sandbox does not trust the certificate file %s, as %s; correct the "
                      "file, or the setting that names it",
                      path, err->message);
    if (ch_write_below(share, USER_BUNDLE, ch_strbuf_text(&bundle), bundle.length, 0644, false,
                       err) < 0)
        return -1;
    CH_EACH_STRING (path, public_roots)
        if (ch_list_has(ch_strvec_list(&state->ca_files), path) ||
            copy_certificates(path, &bundle, err) > 0)
            break;
    return ch_write_below(share, FULL_BUNDLE, ch_strbuf_text(&bundle), bundle.length, 0644, false,
                          err);
}
