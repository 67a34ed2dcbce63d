# Where sluice-plugin.pc is. For another installation of Sluice: make SLUICE_PC=FOLDER
SLUICE_PC ?= @LIBDIR@/pkgconfig
SDK := $(shell PKG_CONFIG_PATH="$(SLUICE_PC):$$PKG_CONFIG_PATH" pkg-config --cflags --libs sluice-plugin)
CFLAGS ?= -O2 -g -Wall -Wextra

.PHONY: all test clean

all: build/my-plugin

test: build/_test
	build/_test

clean:
	rm -rf build

build/my-plugin: main.c
build/_test: test_handlers.c
build/my-plugin build/_test: handlers.c handlers.h
	@mkdir -p build
	@echo $(CC) -o $@ $(filter %.c,$^)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(SDK)
