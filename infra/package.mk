# Release binaries, and the Lambda zips. LAMBDA_CONFIG names a configuration to pack into those.
DIST          ?= dist
PLATFORMS     ?= linux-amd64 linux-arm64
LAMBDA_ARCH   ?= amd64
LAMBDA_BINARY ?= $(DIST)/binrelay-linux-$(LAMBDA_ARCH)
BINARIES      := $(sort $(PLATFORMS:%=$(DIST)/binrelay-%) $(DIST)/binrelay-linux-$(LAMBDA_ARCH))
LAMBDA_ZIPS   := $(foreach function,route ddl audit,$(DIST)/lambda-$(function).zip)
.PHONY: dist $(BINARIES) $(LAMBDA_ZIPS)

dist: $(BINARIES) $(LAMBDA_ZIPS)

$(BINARIES): $(DIST)/binrelay-%:
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(BUILD) -o $@ ./infra/cmd/binrelay

$(LAMBDA_ZIPS): $(DIST)/lambda-%.zip: $(LAMBDA_BINARY)
	rm -rf $@ $@.d && mkdir -p $@.d
	sed 's/@FUNCTION@/$*/' infra/aws/bootstrap >$@.d/bootstrap && chmod 755 $@.d/bootstrap
	install -m 755 $< $@.d/binrelay
	$(if $(LAMBDA_CONFIG),install -m 644 $(LAMBDA_CONFIG) $@.d/binrelay.yaml)
	zip -qj $@ $@.d/* && rm -r $@.d
