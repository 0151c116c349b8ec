if PLUGIN_BRANCH
plugin_LTLIBRARIES += %D%/branch.la
%C%_branch_la_SOURCES = %D%/branch.c %D%/clone.c %D%/clone.h %D%/exchange.c %D%/exchange.h \
	%D%/project.c %D%/project.h %D%/store.c %D%/store.h
%C%_branch_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_branch_la_LIBADD = $(GIT) $(UTIL)

branchdir = $(pkgdatadir)/branch
dist_branch_DATA = %D%/catch-up.sh %D%/collect.sh
endif
