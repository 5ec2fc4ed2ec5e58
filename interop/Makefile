# Installs and builds what the scenarios need, under target/interop. `run` and `lint` call this.

OUT := $(abspath ../target/interop)
JAVA_SDKS := 1.4.6 2.1.2 2.5.1 3.2.1

MAVEN := MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn --batch-mode --quiet -Dstyle.color=never
JAVAC := javac -Xlint:all -Werror -proc:none -parameters
# The Go SDKs would report the machine's own address, and have no option for it.
GO_SDK := github.com/nacos-group/nacos-sdk-go
GO_BUILD := go build -C agents/go \
	-ldflags '-X $(GO_SDK)/util.localIP=127.0.0.1 -X $(GO_SDK)/v2/util.localIP=127.0.0.1'
GO_SOURCES := $(wildcard agents/go/*.mod agents/go/*/*.go)

VENV := $(OUT)/venv/.done
DEBIAN := /usr/sbin/mariadbd $(addprefix /usr/bin/,mariadb dig) /usr/bin/chromium
NODE_MODULES := agents/node/node_modules/.package-lock.json
JAVA_CLASSES := $(foreach agent,sdk spring dubbo,$(OUT)/java/classes/$(agent)/.done)

.PHONY: all linters
.DELETE_ON_ERROR:

all: $(VENV) $(OUT)/python-1/.done $(NODE_MODULES) $(JAVA_CLASSES) $(DEBIAN) $(OUT)/prometheus/.done \
	$(JAVA_SDKS:%=$(OUT)/java/lib/java-%/.done) \
	$(addprefix $(OUT)/bin/,go-1.1.6 go-2.1.0 go-2.3.5 go-nsq nsqd linearizable) /usr/share/doc/libfaketime

# Compiling Java is its lint.
linters: $(VENV) $(NODE_MODULES) $(JAVA_CLASSES) /usr/bin/shellcheck

# Debian. The -core packages hold the programs and start no service.

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
apt_install = $(SUDO) apt-get -qq update && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $(1) >/dev/null

$(DEBIAN) &:
	$(call apt_install,mariadb-server-core mariadb-client-core bind9-dnsutils chromium fonts-noto-cjk)

# Unpacked and not installed, since the package would start a service.
$(OUT)/prometheus/.done: | $(DEBIAN)
	rm -rf $(@D) && mkdir -p $(@D) && $(SUDO) apt-get -qq update
	cd $(@D) && apt-get -qq -o APT::Sandbox::User=root download prometheus && dpkg-deb --extract prometheus_*.deb .
	touch $@

/usr/share/doc/libfaketime:
	$(call apt_install,libfaketime)

/usr/bin/shellcheck:
	$(call apt_install,shellcheck)

# Python. The two SDKs are versions of one distribution, so the older has a directory of its own.

$(VENV): requirements.txt constraints.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement requirements.txt
	touch $@

$(OUT)/python-1/.done: $(VENV)
	$(OUT)/venv/bin/pip install --quiet --upgrade --no-deps --target $(@D) nacos-sdk-python==1.0.0
	touch $@

# Node

$(NODE_MODULES): agents/node/package-lock.json
	npm ci --loglevel error --prefix agents/node

# Go

$(OUT)/bin/go-1.1.6: $(GO_SOURCES)
	$(GO_BUILD) -o $@ -tags sdk_1 ./nacos

$(OUT)/bin/go-2.1.0: $(GO_SOURCES)
	$(GO_BUILD) -o $@ -modfile sdk-2.1.mod -tags sdk_2_1 ./nacos

$(OUT)/bin/go-2.3.5: $(GO_SOURCES)
	$(GO_BUILD) -o $@ ./nacos

$(OUT)/bin/go-nsq: $(GO_SOURCES)
	$(GO_BUILD) -o $@ ./nsqconsumer

$(OUT)/bin/linearizable: $(GO_SOURCES)
	$(GO_BUILD) -o $@ ./linearizable

$(OUT)/bin/nsqd: agents/go/go.mod
	$(GO_BUILD) -o $@ github.com/nsqio/nsq/apps/nsqd

# Java

collect_jars = rm -rf $(@D) && $(MAVEN) --file $< dependency:copy-dependencies -DoutputDirectory=$(@D)

$(OUT)/java/lib/java-%/.done: agents/java/sdk/pom.xml
	$(collect_jars) -Dnacos.version=$*
	touch $@

$(OUT)/java/lib/%/.done: agents/java/%/pom.xml
	$(collect_jars)
	touch $@

# The SDK agent is compiled against the newest SDK. The JVM links lazily, so it runs on the older
# ones too, short of the operations that they lack.
$(OUT)/java/classes/sdk/.done: $(OUT)/java/lib/java-$(lastword $(JAVA_SDKS))/.done \
	$(wildcard agents/java/sdk/*.java) agents/java/LineProtocol.java
$(OUT)/java/classes/dubbo/.done: $(OUT)/java/lib/dubbo/.done \
	$(wildcard agents/java/dubbo/*.java) agents/java/LineProtocol.java
$(OUT)/java/classes/spring/.done: $(OUT)/java/lib/spring/.done $(wildcard agents/java/spring/*.java)

$(JAVA_CLASSES):
	rm -rf $(@D)
	$(JAVAC) -d $(@D) --class-path '$(dir $(filter %.done,$^))*' $(filter %.java,$^)
	touch $@
