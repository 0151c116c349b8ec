if PLUGIN_GUARD
plugin_LTLIBRARIES += %D%/guard.la
%C%_guard_la_SOURCES = %D%/guard.c %D%/guard.h %D%/hide.c %D%/history.c %D%/watcher.c %D%/tracked.c
%C%_guard_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_guard_la_LIBADD = $(TREE) $(GIT) $(UTIL)
endif
