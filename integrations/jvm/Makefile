# The C library and the jar. The top Makefile installs the tools, and then calls this.

ROOT := $(abspath ../..)
PROFILE := release
# The heap size of the benchmark.
HEAP := 4g
OUT := $(ROOT)/target/jvm$(if $(filter dev,$(PROFILE)),-dev)
JARS := $(ROOT)/target/jvm/jars
NATIVE := $(ROOT)/target/$(PROFILE:dev=debug)/libfletchgen_c.so
JAR := $(OUT)/fletchgen.jar
LIBRARY := $(OUT)/libfletchgen.so

space := $(subst ,, )
classpath = $(subst $(space),:,$(strip $(wildcard $(1))))
ARROW = $(call classpath,$(addprefix $(JARS)/spark/,arrow-* flatbuffers-* jackson-* netty-buffer-* netty-common-* slf4j-*))
HADOOP = $(call classpath,$(addprefix $(JARS)/spark/,hadoop-* jcl-* log4j-* slf4j-*))
SPARK = $(call classpath,$(JARS)/spark/*.jar)
CALCITE = $(call classpath,$(JARS)/calcite/*.jar /usr/share/java/apiguardian-api.jar)
JUNIT = $(call classpath,$(patsubst %,/usr/share/java/%.jar,junit-jupiter-api junit-jupiter-params checker-qual))
RUNNER = $(call classpath,$(patsubst %,/usr/share/java/%.jar,junit-jupiter-engine junit-platform-console))
# Some of Spark's other jars list missing files in their manifests, which causes javac warnings.
ENGINES = $(ARROW):$(HADOOP):$(call classpath,$(addprefix $(JARS)/spark/,spark-* scala-library-* scala-reflect-* json4s-* kryo-* jsr305-*)):$(CALCITE)

JAVAC := javac --release 17 -encoding UTF-8 -proc:none -Xlint:all -Werror
JAVA := java -ea --add-opens java.base/java.nio=ALL-UNNAMED --add-opens java.base/sun.nio.ch=ALL-UNNAMED \
  --add-opens java.base/sun.util.calendar=ALL-UNNAMED -Dlog4j2.configurationFile=tests/log4j2.properties
PLATFORM = $(shell uname -s)-$(patsubst x86_64,amd64,$(shell uname -m))

export FLETCHGEN_CACHE := $(ROOT)/target/cache
export FLETCHGEN_LIBRARY := $(ROOT)/target/library
export SPARK_LOCAL_IP := 127.0.0.1

.PHONY: jar test test-c test-binding test-calcite test-hadoop test-spark bench always
.DELETE_ON_ERROR:

jar: $(JAR)

# With the features of these packages, the dev build reuses the crates that the other tests compiled.
SHARED_FEATURES := --package fletchgen --package fletchgen-features
$(NATIVE): always
	cargo build --locked --profile $(PROFILE) --package fletchgen-c $(if $(filter dev,$(PROFILE)),$(SHARED_FEATURES))

$(LIBRARY): $(NATIVE)
	install -D --strip $< $@

$(JARS)/fetched: requirements.txt
	$(ROOT)/scripts/fetch-jars.sh $(JARS)
	touch $@

$(JAR): $(LIBRARY) $(JARS)/fetched $(shell find java)
	rm -rf $(OUT)/classes
	@$(JAVAC) -classpath $(ENGINES) -d $(OUT)/classes $(filter %.java,$^)
	install -D $(LIBRARY) $(OUT)/classes/fletchgen/$(PLATFORM)/libfletchgen.so
	jar --create --file $@ -C $(OUT)/classes .

$(OUT)/tests.jar: $(JAR) $(shell find tests bench -name '*.java')
	rm -rf $(OUT)/test-classes
	@$(JAVAC) -classpath $(JAR):$(ENGINES):$(JUNIT) -d $(OUT)/test-classes $(filter %.java,$^)
	jar --create --file $@ -C $(OUT)/test-classes .

test: test-c test-binding test-calcite test-hadoop test-spark

$(OUT)/c/%: %.c $(LIBRARY) include/fletchgen.h examples/arrow.h
	mkdir -p $(@D)
	$(CC) -std=c11 -Wall -Wextra -Wpedantic -Werror -Iinclude -Iexamples $< -L$(OUT) -lfletchgen -Wl,-rpath,$(OUT) -o $@

test-c: $(OUT)/c/examples/filter $(OUT)/c/tests/interface
	test "$$($< 'timeout after \d+' fine 'timeout after 30 ms' 'timeout after all')" = '1: timeout after 30 ms'
	$(OUT)/c/tests/interface

# A kernel library with the one kernel that the tests simulate.
$(OUT)/library: tests/kernel.yaml $(ROOT)/target/debug/fletchgen
	rm -rf $@ $(OUT)/kernel
	$(ROOT)/target/debug/fletchgen generate $< --out $(OUT)/kernel >/dev/null
	$(ROOT)/target/debug/fletchgen library --library $@ add $(OUT)/kernel

# Each engine is tested without the other engines' jars. Spark loads the jar through `spark.jars`.
CONSOLE := org.junit.platform.console.ConsoleLauncher
junit_arguments = -classpath $(JUNIT):$(RUNNER):$(1):$(JAR):$(OUT)/tests.jar $(CONSOLE)
test-binding: LAUNCH = -Xms64m -Xmx64m -XX:+AlwaysPreTouch -XX:MaxDirectMemorySize=1g -Xcheck:jni $(call junit_arguments,$(ARROW))
test-calcite: LAUNCH = $(call junit_arguments,$(ARROW):$(CALCITE))
test-hadoop: LAUNCH = $(call junit_arguments,$(HADOOP))
test-spark: LAUNCH = -XX:TieredStopAtLevel=1 -classpath $(JUNIT):$(RUNNER):$(SPARK) org.apache.spark.deploy.SparkSubmit \
  --conf spark.jars=$(JAR) --class $(CONSOLE) $(OUT)/tests.jar
test-binding test-calcite test-hadoop test-spark: test-%: $(OUT)/tests.jar $(OUT)/library
	@echo Testing $*
	@$(JAVA) -Dtest.library=$(OUT)/library $(LAUNCH) --select-package fletchgen.tests.$* \
	  --fail-if-no-tests --details summary --disable-banner --disable-ansi-colors

$(OUT)/thesis.parquet:
	$(ROOT)/target/release/write-workload $@ 4096000 >$(OUT)/thesis.pattern

bench: $(OUT)/tests.jar $(OUT)/thesis.parquet
	@$(JAVA) -da -Xms$(HEAP) -Xmx$(HEAP) -XX:+AlwaysPreTouch -classpath $<:$(JAR):$(SPARK) fletchgen.bench.SparkBench $(OUT)/thesis.parquet $(OUT)/thesis.pattern '$(ONLY)'
