if PLUGIN_PROFILE
plugin_LTLIBRARIES += %D%/profile.la
%C%_profile_la_SOURCES = %D%/profile.c
%C%_profile_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_profile_la_LIBADD = plugins/common/agent/libagent.la $(UTIL)

agentsdir = $(pkgdatadir)/agents
dist_agents_DATA = %D%/claude.ini %D%/codex.ini %D%/gemini.ini %D%/opencode.ini
endif
