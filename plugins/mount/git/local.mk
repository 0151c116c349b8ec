if PLUGIN_GIT
plugin_LTLIBRARIES += %D%/git.la
%C%_git_la_SOURCES = %D%/git.c %D%/git.h %D%/cover.c %D%/inside.c %D%/placeholder.c \
	%D%/protect.c %D%/sentinel.c %D%/ssh.c
%C%_git_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_git_la_LIBADD = $(TREE) $(GIT) $(UTIL)

pkglibexec_PROGRAMS += %D%/ssh-agent-gate
%C%_ssh_agent_gate_SOURCES = %D%/ssh-agent-gate.c
%C%_ssh_agent_gate_LDADD = $(UTIL)
endif
