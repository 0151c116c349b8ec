if PLUGIN_EXTRA
plugin_LTLIBRARIES += %D%/extra.la
%C%_extra_la_SOURCES = %D%/extra.c %D%/extra.h %D%/danger.c %D%/dangling.c \
	%D%/saved.c %D%/spec.c %D%/spec.h
%C%_extra_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_extra_la_LIBADD = $(TREE) $(GIT) $(UTIL)
endif

FUZZ_TARGETS += mounts
mounts_FUZZ_FILES = %D%/spec.c
