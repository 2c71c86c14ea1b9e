PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
BIN ?= bin
CMD ?=

BUILD := go build -trimpath -ldflags='-s -w'
LINUX = $(filter linux,$(shell go env GOOS))
PLUGIN := $(PREFIX)/share/nemesis/claude-plugin

.PHONY: build shell test test-kernel check-macos lint install bench eval clean

build:
	$(BUILD) -o $(BIN)/ ./cmd/nemesis $(if $(LINUX),./cmd/nemesis-jail)
	CGO_ENABLED=0 $(BUILD) -o $(BIN)/ ./cmd/nemesis-hook $(if $(LINUX),./cmd/nemesis-helper)

shell: build
	@$(BIN)/nemesis shell -- $(CMD)

test:
	go test -count=1 -timeout 30m ./...

test-kernel: build
	go run ./integration/guest -bin $(BIN) -only '$(ONLY)' -kernel '$(KERNEL)'

check-macos:
	.ci/macos

lint:
	go vet -tags guest ./... ./integration/testdata/probe
	golangci-lint run --build-tags guest ./... ./integration/testdata/probe
	$(CC) -fsyntax-only -Wall -Wextra -Werror sandbox/jail/inside/*.c
	shellcheck .ci/run .ci/macos enforce/testdata/*.sh integration/guest/root/usr/local/sbin/*
	actionlint
	tsc -p enforce/dashboard/page
	cd enforce/dashboard/page && biome lint --error-on-warnings
	tsc -p hookbridge/install/plugins
	cd hookbridge/install/plugins && biome lint --error-on-warnings
	before=$$(cksum kernel/bpf/*_bpfel.*) && go generate ./kernel/bpf && test "$$before" = "$$(cksum kernel/bpf/*_bpfel.*)" || \
		{ echo 'the generated files in kernel/bpf did not match the C; commit them as they are now'; exit 1; }

# Under sudo, PATH may have no Go, and a build would leave files of root's in the checkout.
install: $(if $(and $(SUDO_UID),$(wildcard $(BIN)/nemesis)),,build)
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(BIN)/nemesis $(BIN)/nemesis-* '$(DESTDIR)$(PREFIX)/bin'
	install -d '$(DESTDIR)$(PLUGIN)/.claude-plugin' '$(DESTDIR)$(PLUGIN)/hooks'
	install -m 644 images/claude-plugin/.claude-plugin/plugin.json '$(DESTDIR)$(PLUGIN)/.claude-plugin'
	install -m 644 images/claude-plugin/hooks/hooks.json '$(DESTDIR)$(PLUGIN)/hooks'

bench: build
	go run ./integration/bench -bin $(BIN) -only '$(ONLY)'

eval: build
	go run ./integration/eval -bin $(BIN) -corpus '$(CORPUS)' $(if $(V),-v) $(FILES)

clean:
	rm -rf $(BIN)
