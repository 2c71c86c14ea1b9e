PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
BIN ?= bin
CMD ?=

BUILD := go build -trimpath -ldflags='-s -w'

.PHONY: build shell test lint install bench clean

build:
	$(BUILD) -o $(BIN)/ ./cmd/nemesis
	CGO_ENABLED=0 $(BUILD) -o $(BIN)/ ./cmd/nemesis-hook

shell: build
	@$(BIN)/nemesis shell -- $(CMD)

test:
	go test ./...

lint:
	go vet ./...
	golangci-lint run

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(BIN)/nemesis $(BIN)/nemesis-hook '$(DESTDIR)$(PREFIX)/bin'

bench: build
	go run ./integration/bench -bin $(BIN)

clean:
	rm -rf $(BIN) .cache
