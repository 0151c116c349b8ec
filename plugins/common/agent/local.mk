noinst_LTLIBRARIES += %D%/libagent.la
%C%_libagent_la_SOURCES = \
	%D%/agent.c %D%/agent.h \
	%D%/app_server.c \
	%D%/briefing.c \
	%D%/command.c \
	%D%/compiled.c \
	%D%/config.c %D%/config.h \
	%D%/files.c \
	%D%/import.c \
	%D%/maintain.c \
	%D%/mcp.c %D%/mcp.h %D%/scrub.c \
	%D%/profile.c %D%/profile.h \
	%D%/providers.c \
	%D%/service.c \
	%D%/settings.c \
	%D%/state.c \
	%D%/supply.c
%C%_libagent_la_LIBADD = plugins/common/store/libstore.la

FUZZ_TARGETS += mcp
mcp_FUZZ_FILES = %D%/scrub.c
mcp_FUZZ_FLAGS = $(CJSON_LIBS)
