if PLUGIN_VM
plugin_LTLIBRARIES += %D%/vm.la
%C%_vm_la_SOURCES = %D%/vm.c %D%/vm.h %D%/find.c %D%/initrd.c %D%/qemu.c %D%/machine.h
%C%_vm_la_LDFLAGS = $(PLUGIN_LDFLAGS)
%C%_vm_la_LIBADD = $(KERNEL_RUNTIME)

pkglibexec_PROGRAMS += %D%/vm-start %D%/vm-init
%C%_vm_start_SOURCES = %D%/start.c %D%/frames.c %D%/frames.h
%C%_vm_start_CPPFLAGS = $(AM_CPPFLAGS) $(SECCOMP_CFLAGS)
%C%_vm_start_LDADD = $(CONFINE_LIB) $(KERNEL_START) -lpthread
%C%_vm_init_SOURCES = %D%/init.c %D%/boot.c %D%/boot.h %D%/frames.c $(KERNEL_INSIDE)
%C%_vm_init_CFLAGS = $(KERNEL_INSIDE_COMPILE)
%C%_vm_init_LDFLAGS = $(STATIC_LINK)
endif
