noinst_LTLIBRARIES += %D%/libagent.la
%C%_libagent_la_SOURCES = \
	%D%/agent.c %D%/agent.h \
	%D%/command.c \
	%D%/compiled.c \
	%D%/import.c \
	%D%/maintain.c \
	%D%/mcp.c %D%/mcp.h %D%/scrub.c \
	%D%/profile.c %D%/profile.h \
	%D%/reach.c \
	%D%/state.c \
	%D%/supply.c \
	%D%/toml.c %D%/toml.h
%C%_libagent_la_LIBADD = plugins/common/store/libstore.la

FUZZ_TARGETS += mcp
mcp_FUZZ_FILES = %D%/toml.c %D%/scrub.c
mcp_FUZZ_FLAGS = $(CJSON_LIBS)
