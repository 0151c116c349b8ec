# Builds every example into the current folder:  make -f PATH/TO/examples/Makefile
here := $(dir $(lastword $(MAKEFILE_LIST)))
sources := $(wildcard $(here)*/*.c)
vpath %.c $(dir $(sources))

CFLAGS ?= -O2 -Wall
SDK_CFLAGS ?= $(shell pkg-config --cflags copilot_here-util)
SDK_LIBS ?= $(shell pkg-config --libs copilot_here-util)

all: $(notdir $(sources:.c=.so))

%.so: %.c
	$(CC) -shared -fPIC $(SDK_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(SDK_LIBS) $(LDLIBS)

.PHONY: all
