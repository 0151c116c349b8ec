if PLUGIN_WORKSPACE
plugin_LTLIBRARIES += %D%/workspace.la
%C%_workspace_la_SOURCES = %D%/workspace.c
%C%_workspace_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_workspace_la_LIBADD = $(TREE) $(GIT) $(UTIL)
endif
