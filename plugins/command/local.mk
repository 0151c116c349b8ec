plugin_LTLIBRARIES += %D%/shells/shells.la %D%/upkeep/upkeep.la %D%/manual/manual.la

%C%_shells_shells_la_SOURCES = %D%/shells/shells.c %D%/shells/complete.c %D%/shells/complete.h \
	%D%/shells/profile.c %D%/shells/profile.h
%C%_shells_shells_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_shells_shells_la_LIBADD = $(UTIL)

shelldir = $(pkgdatadir)/shell
dist_shell_DATA = contrib/shell/copilot_here.bash contrib/shell/copilot_here.fish \
	contrib/shell/copilot_here.ps1 contrib/shell/copilot_here.zsh

FUZZ_TARGETS += shell_profile
shell_profile_FUZZ_FILES = %D%/shells/profile.c

%C%_upkeep_upkeep_la_SOURCES = %D%/upkeep/upkeep.c
%C%_upkeep_upkeep_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_upkeep_upkeep_la_LIBADD = $(UTIL)

%C%_manual_manual_la_SOURCES = %D%/manual/manual.c
%C%_manual_manual_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_manual_manual_la_LIBADD = $(UTIL)

# The pages are kept whole, so that a cross-build needs to run nothing. A test compares their
# lists with the tables, and this target rewrites them.
dist_man_MANS += docs/man/copilot_here.1 docs/man/copilot_yolo.1 docs/man/copilot_here-settings.5 \
	docs/man/copilot_here-plugin.3

update-manuals: stage
	$(srcdir)/contrib/update-manuals "$(STAGE)$(bindir)/copilot_here" $(srcdir)/docs/man/*.[15]
EXTRA_DIST += contrib/update-manuals
.PHONY: update-manuals
