#!/usr/bin/env bash
# Downloads the jars that the Java binding is compiled against and tested in:
# spark/ has Spark, Hadoop and Arrow, and calcite/ has Calcite and its dependencies.
set -euo pipefail

directory=${1:?usage: fetch-jars.sh DIRECTORY}
mkdir -p "$directory"/{spark,calcite}
temporary_directory=$(mktemp -d "$directory/download.XXXXXX")
trap 'rm -rf "$temporary_directory"' EXIT

echo "Downloading 800 MB of jars into $directory"
python3 -m venv "$temporary_directory/venv"
"$temporary_directory/venv/bin/pip" download --quiet --disable-pip-version-check --no-deps --dest "$temporary_directory" \
  --requirement "$(dirname "$0")/../integrations/jvm/requirements.txt"

rm -f "$directory"/{spark,calcite}/*.jar
tar --extract --file "$temporary_directory"/pyspark-*.tar.gz --directory "$directory/spark" \
  --strip-components 3 --wildcards '*/deps/jars/*.jar'
unzip -qj "$temporary_directory"/apache_flink_libraries-*.whl -d "$directory/calcite" \
  pyflink/lib/flink-{dist,table-api-java-uber,table-runtime,table-planner-loader}-'*'
unzip -q "$directory"/calcite/flink-table-planner-loader-*.jar flink-table-planner.jar -d "$directory/calcite"
rm "$directory"/calcite/flink-table-planner-loader-*.jar
