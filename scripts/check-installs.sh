#!/usr/bin/env bash
# Installs the last commit by every supported method, deletes the checkout, and runs a smoke test on
# each installation. The builds are not optimized, and share target/installs.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/installs} MATURIN_PEP517_ARGS='--profile dev'
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"
export FLETCHGEN_CACHE=$temporary_directory/cache FLETCHGEN_LIBRARY=$temporary_directory/library
git clone --quiet "$root" checkout
url=file://$temporary_directory/checkout

echo "cargo install, from a git URL"
cargo install --quiet --locked --debug --git "$url" fletchgen --root from-git

echo "cargo install, from the packaged crates"
crates=(fletchgen-regex fletchgen-runtime fletchgen-scan fletchgen-codegen fletchgen-sim fletchgen)
(cd checkout && cargo package --quiet --locked --no-verify "${crates[@]/#/--package=}" --package=fletchgen-datafusion)
patches=()
for crate in "${crates[@]}"; do
  mkdir -p "crates/$crate"
  tar --extract --file "$CARGO_TARGET_DIR/package/$crate"-[0-9]*.crate --directory "crates/$crate" --strip-components 1
  [ "$crate" = fletchgen ] || patches+=(--config "patch.crates-io.$crate.path='$temporary_directory/crates/$crate'")
done
cargo install --quiet --debug "${patches[@]}" --path crates/fletchgen --root from-crates

echo "pip install, from a wheel and from a git URL"
for venv in from-wheel pip-from-git; do
  python3 -m venv $venv
  $venv/bin/pip install --quiet --disable-pip-version-check pyarrow
done
from-wheel/bin/pip wheel --quiet --disable-pip-version-check --no-deps checkout/integrations/python
from-wheel/bin/pip install --quiet --disable-pip-version-check fletchgen-*.whl
pip-from-git/bin/pip install --quiet --disable-pip-version-check "git+$url#subdirectory=integrations/python"

cp "$root/target/jvm/fletchgen.jar" .
rm -rf checkout crates

printf 'line\nfine\ntimeout after 30 ms\n' >logs.csv
for command in {from-{git,crates,wheel},pip-from-git}/bin/fletchgen; do
  pattern=(--column line --regex 'after [0-9]+')
  $command generate --schema logs.csv "${pattern[@]}" --out kernel >/dev/null
  test "$($command filter logs.csv "${pattern[@]}" --backend sim --kernel kernel --emit indices)" = 1
  PATH=/nowhere $command doctor | grep -q 'apt install verilator'
  rm -r kernel
done
for venv in from-wheel pip-from-git; do
  $venv/bin/python - <<'PYTHON'
import fletchgen, pyarrow

for backend in ["cpu", "sim"]:
    indices = fletchgen.Filter("after [0-9]+", backend=backend).indices(pyarrow.array(["fine", "after 3"]))
    assert pyarrow.array(indices).to_pylist() == [1]
PYTHON
done
cat >Check.java <<'JAVA'
import fletchgen.*;

class Check {
  public static void main(String[] rows) {
    var strings = new Strings();
    for (String row : rows) strings.add(java.nio.ByteBuffer.wrap(row.getBytes()));
    try (var filter = new Filter(Query.of("after [0-9]+"))) {
      filter.select(strings, Selection.Format.INDICES_32).rows().forEach(System.out::println);
    }
  }
}
JAVA
test "$(java -classpath fletchgen.jar Check.java fine 'after 3')" = 1
echo "All installations passed."
