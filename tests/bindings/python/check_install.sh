#!/usr/bin/env bash
# Installs Headrace into a new environment outside the checkout, and uses it there.
#
#   check_install.sh wheel [NAME=VALUE]...   from a wheel, which is built in build-wheel/ with .venv's tools
#   check_install.sh git [NAME=VALUE]...     from the last commit, by a git URL
#
# NAME=VALUE are CMake's options. With those that ./dev build was given, ccache has nearly every object already.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$root/.venv/bin/python
# scikit-build-core would otherwise call the compiler by another name, which the cache tells apart.
export CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
options=(--quiet --disable-pip-version-check --config-settings=build-dir=build-wheel)
for option in "${@:2}"; do options+=("--config-settings=cmake.define.$option"); done

"$python" -m venv --without-pip "$scratch/env"
install() { "$python" -m pip --python "$scratch/env/bin/python" install --no-compile "$@"; }
case ${1:-} in
  wheel)
    CCACHE_BASEDIR=$root "$python" -m pip wheel "${options[@]}" --no-build-isolation --no-deps -w "$scratch" "$root"
    du -h "$scratch"/headrace-*.whl
    install --quiet --disable-pip-version-check "$scratch"/headrace-*.whl
    ;;
  git) TMPDIR=$scratch CCACHE_BASEDIR=$scratch install "${options[@]}" "git+file://$root@$(git -C "$root" rev-parse HEAD)" ;;
  *)
    echo "usage: $0 wheel|git [NAME=VALUE]..." >&2
    exit 2
    ;;
esac

cd "$scratch"
unset PYTHONPATH HEADRACE_PYTHON LD_LIBRARY_PATH
PATH=$scratch/env/bin:$PATH
prefix=$(python -c 'import headrace; print(headrace.PREFIX)')
flowgraphs=$(python -c 'import headrace; print(headrace.FLOWGRAPHS)')
ls "$prefix"/{py.typed,blocks.pyi,include/headrace/core/block.h,lib/cmake/Headrace/HeadraceConfig.cmake} >/dev/null

# What is not in the package must be the C or C++ runtime, or NVIDIA's.
foreign=$(ldd "$prefix"/*.so "$prefix"/bin/* | grep '=>' | grep -vF "=> $prefix/" |
  grep -vE '^\s*lib((c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|cu|nv)' || true)
[[ -z $foreign ]] || { echo "the package needs libraries that it does not hold:"$'\n'"$foreign" >&2 && exit 1; }

for page in README.md docs/python.md; do
  # shellcheck disable=SC2016  # The backquotes are Markdown's.
  sed -n '/^```python$/,/^```$/{/^```/!p}' "$root/$page" >example.py
  [[ -s example.py ]] || { echo "$page has no Python example" >&2 && exit 1; }
  python example.py
done
headrace run "$flowgraphs/sample_and_count.yaml" --set shots=200 --quiet
headrace-bench --help >/dev/null

cat >counting.py <<'PYTHON'
import headrace as hr

class Sum(hr.Block):
    items = hr.Input("u8")
    total = 0

    def work(self, items):
        self.total += int(items.sum())

    def report(self):
        return {"total": self.total}
PYTHON
echo '{headrace: 1, connect: [a -> b], blocks: {a: {type: vector_source, values: [2, 3]}, b: {python: "counting:Sum"}}}' >sum.yaml
headrace run sum.yaml --allow-python --quiet | grep -x 'b: total 5'

cmake -S "$root/testbed/plugin" -B plugin -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null 2>complaints || true
[[ ! -s complaints ]] || { echo "CMake complains of a plug-in:" >&2 && cat complaints >&2 && exit 1; }
cmake --build plugin >/dev/null
HEADRACE_PLUGIN_PATH=$scratch/plugin python - <<'PYTHON'
import headrace as hr

assert hr.load_plugin("limiter") == ["limiter"] and "limiter" in dir(hr.blocks)
graph, sink = hr.Flowgraph(), hr.blocks.vector_sink()
graph.connect(hr.blocks.vector_source(values=[-5, 1, 5]), hr.blocks.limiter(limit=2), sink)
graph.run()
assert sink.array().tolist() == [-2, 1, 2]
PYTHON
echo "The package works when it is installed from $1."
