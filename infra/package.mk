# Release binaries, an archive for each, the Lambda zips, and the checksums of all.
# LAMBDA_CONFIG names a configuration to pack into the zips.
DIST          ?= dist
PLATFORMS     ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
LAMBDA_ARCH   ?= amd64
LAMBDA_BINARY ?= $(DIST)/binrelay-linux-$(LAMBDA_ARCH)
RELEASE       := binrelay-$(subst /,-,$(VERSION))
BINARIES      := $(sort $(PLATFORMS:%=$(DIST)/binrelay-%) $(DIST)/binrelay-linux-$(LAMBDA_ARCH))
ARCHIVES      := $(PLATFORMS:%=$(DIST)/$(RELEASE)-%.tar.gz)
LAMBDA_ZIPS   := $(foreach function,route ddl audit,$(DIST)/lambda-$(function).zip)
.PHONY: dist install $(BINARIES) $(ARCHIVES) $(LAMBDA_ZIPS)

# macOS has other tools than Linux.
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
TAR    = COPYFILE_DISABLE=1 tar $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0)

dist: $(BINARIES) $(ARCHIVES) $(LAMBDA_ZIPS)
	cd $(DIST) && $(SHA256) $(notdir $^) >SHA256SUMS

$(BINARIES): $(DIST)/binrelay-%:
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(BUILD) -o $@ ./infra/cmd/binrelay

# The folders lie as in the repository, so the manual's links and commands hold.
$(ARCHIVES): $(DIST)/$(RELEASE)-%.tar.gz: $(DIST)/binrelay-%
	rm -rf $(@:.tar.gz=) && mkdir -p $(@:.tar.gz=)/infra
	install -m 755 $< $(@:.tar.gz=)/binrelay
	echo '$(VERSION)' >$(@:.tar.gz=)/VERSION
	cp -R README.md docs $(@:.tar.gz=)
	cp -R infra/monitoring infra/systemd $(@:.tar.gz=)/infra
	$(TAR) -czf $@ -C $(DIST) $(RELEASE)-$* && rm -r $(@:.tar.gz=)

$(LAMBDA_ZIPS): $(DIST)/lambda-%.zip: $(LAMBDA_BINARY)
	rm -rf $@ $@.d && mkdir -p $@.d
	sed 's/@FUNCTION@/$*/' infra/aws/bootstrap >$@.d/bootstrap && chmod 755 $@.d/bootstrap
	install -m 755 $< $@.d/binrelay
	$(if $(LAMBDA_CONFIG),install -m 644 $(LAMBDA_CONFIG) $@.d/binrelay.yaml)
	zip -qj $@ $@.d/* && rm -r $@.d

# The binary, and completion for three shells. A leading ~ is expanded here, since not every shell does it after an =.
PREFIX ?= /usr/local
ROOT    = $(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))

install: build
	mkdir -p "$(ROOT)/bin" "$(ROOT)/share/bash-completion/completions" "$(ROOT)/share/zsh/site-functions" "$(ROOT)/share/fish/vendor_completions.d"
	install -m 755 bin/binrelay "$(ROOT)/bin/binrelay"
	bin/binrelay completion bash >"$(ROOT)/share/bash-completion/completions/binrelay"
	bin/binrelay completion zsh >"$(ROOT)/share/zsh/site-functions/_binrelay"
	bin/binrelay completion fish >"$(ROOT)/share/fish/vendor_completions.d/binrelay.fish"
