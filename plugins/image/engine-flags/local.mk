# It cannot be left out, since SANDBOX_FLAGS would then be ignored.
plugin_LTLIBRARIES += %D%/engine-flags.la
%C%_engine_flags_la_SOURCES = %D%/engine_flags.c %D%/engine_flags.h %D%/plugin.c
%C%_engine_flags_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_engine_flags_la_LIBADD = $(UTIL)
