#include "mount/undo/helper/marks.h"

#include "util/file.h"
#include "util/path.h"

enum {
    RECORD_LIMIT = 64 << 20
};

/* Appends each file in `from` to the file of the same name in `to`. If `roots` is not NULL, it
 * skips any record whose git dir, the record's first string, is outside those folders. */
static int append_records(const char *from, const char *to, const ch_strvec *roots, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(from, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO_STRBUF ch_strbuf record = {0};
        if (ch_read_below(from, name, RECORD_LIMIT, &record, err) < 0)
            return -1;
        if (!record.length || (roots && !ch_path_in_any(record.data, ch_strvec_list(roots))))
            continue;
        if (ch_make_folders(to, 0700, err) < 0)
            return -1;
        CH_AUTO_FD int fd = ch_open_below(to, name, O_WRONLY | O_CREAT | O_APPEND, 0600, err);
        if (fd < 0 || ch_write_all(fd, record.data, record.length) < 0)
            return ch_fail_errno(err, "cannot write in %s", to);
    }
    return 0;
}

int marks_save(const char *records, const ch_strvec *roots, const char *snapshot, ch_error *err)
{
    CH_AUTO char *saved = ch_path_join(snapshot, "marks");
    return append_records(records, saved, roots, err);
}

int marks_restore(const char *records, const char *snapshot, ch_error *err)
{
    CH_AUTO char *saved = ch_path_join(snapshot, "marks");
    return append_records(saved, records, NULL, err);
}
