noinst_LTLIBRARIES += %D%/libclone.la
%C%_libclone_la_SOURCES = \
	%D%/changes.c %D%/clone.c %D%/clone.h %D%/copy.c %D%/draft.h %D%/settings.c \
	%D%/exchange.c %D%/exchange.h \
	%D%/lfs.c %D%/lfs.h \
	%D%/project.c %D%/project.h \
	%D%/store.c %D%/store.h \
	%D%/upstream.c %D%/upstream.h
# Link $(GIT) after it.
CLONE = %D%/libclone.la

clonedir = $(pkgdatadir)/clone
dist_clone_DATA = %D%/catch-up.sh %D%/collect.sh %D%/smudge.sh
