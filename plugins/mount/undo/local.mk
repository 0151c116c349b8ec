if PLUGIN_UNDO
plugin_LTLIBRARIES += %D%/undo.la
%C%_undo_la_SOURCES = %D%/undo.c %D%/undo.h %D%/commands.c %D%/copy.c %D%/fields.c %D%/fields.h \
	%D%/protected.c %D%/protocol.h %D%/review.c %D%/snapshot.c %D%/store.c
%C%_undo_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_undo_la_LIBADD = $(CLONE) $(REPORT) $(TREE) $(GIT) $(UTIL)

# The parts that read a set of changes.
UNDO_READING_FILES = %D%/fields.c \
	%D%/helper/changes.c %D%/helper/changes.h \
	%D%/helper/git_files.c %D%/helper/git_files.h \
	%D%/helper/manifest.c %D%/helper/manifest.h \
	%D%/helper/objects.c %D%/helper/objects.h \
	%D%/helper/screen.c %D%/helper/screen.h

pkglibexec_PROGRAMS += %D%/undo-helper
%C%_undo_helper_SOURCES = $(UNDO_READING_FILES) \
	%D%/helper/access.c %D%/helper/access.h \
	%D%/helper/commands.h %D%/helper/main.c \
	%D%/helper/git_undo.c %D%/helper/git_undo.h \
	%D%/helper/marks.c %D%/helper/marks.h \
	%D%/helper/merge.c %D%/helper/merge.h \
	%D%/helper/messages.c %D%/helper/messages.h \
	%D%/helper/prune.c %D%/helper/prune.h \
	%D%/helper/reviews.c %D%/helper/snapshots.c %D%/helper/undo.c \
	%D%/helper/scan.c %D%/helper/scan.h \
	%D%/helper/scope.c %D%/helper/scope.h \
	%D%/helper/show.c %D%/helper/show.h \
	%D%/helper/store.c %D%/helper/store.h \
	%D%/helper/workers.c %D%/helper/workers.h
%C%_undo_helper_CPPFLAGS = $(AM_CPPFLAGS) $(CRYPTO_CFLAGS)
%C%_undo_helper_LDADD = $(REPORT) $(GIT) $(CONFINE_LIB) $(UTIL) $(CJSON_LIBS) $(CRYPTO_LIBS) \
	-lpthread

FUZZ_TARGETS += changes
changes_FUZZ_FILES = $(UNDO_READING_FILES)
changes_FUZZ_FLAGS = $(CRYPTO_CFLAGS) $(CRYPTO_LIBS)
endif
