noinst_LTLIBRARIES += %D%/libclone.la
%C%_libclone_la_SOURCES = \
	%D%/clone.c %D%/clone.h \
	%D%/exchange.c %D%/exchange.h \
	%D%/project.c %D%/project.h \
	%D%/store.c %D%/store.h
# Link $(GIT) after it.
CLONE = %D%/libclone.la

clonedir = $(pkgdatadir)/clone
dist_clone_DATA = %D%/catch-up.sh %D%/collect.sh
