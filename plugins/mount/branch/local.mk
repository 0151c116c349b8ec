if PLUGIN_BRANCH
plugin_LTLIBRARIES += %D%/branch.la
%C%_branch_la_SOURCES = %D%/branch.c
%C%_branch_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_branch_la_LIBADD = $(CLONE) $(TREE) $(GIT) $(UTIL)
endif
