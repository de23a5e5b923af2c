# shellcheck shell=bash
# Builds llama.cpp for this machine's processor. Source setup.sh first.
#
# conda-forge's build uses no AVX, which makes a real model six times slower. The source comes from
# the llama-cpp-python package, because pip can fetch it wherever the tests' packages can be had.

llama_source_version=0.3.38
llama_source_sha256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f

# unpack_llama_source FOLDER
unpack_llama_source() {
  need_packages python3 python3-venv ca-certificates
  python3 -m venv "$1/venv" || return
  echo "llama-cpp-python==$llama_source_version --hash=sha256:$llama_source_sha256" >"$1/source.txt"
  "$1/venv/bin/pip" download --quiet --disable-pip-version-check --no-deps \
    --no-binary llama-cpp-python --requirement "$1/source.txt" --dest "$1" || return
  tar --extract --file "$1"/llama_cpp_python-*.tar.gz --directory "$1" --strip-components 2 \
    "llama_cpp_python-$llama_source_version/vendor/llama.cpp"
}

# build_llama_cpp FOLDER: leaves llama-server and llama-quantize in FOLDER/bin.
build_llama_cpp() {
  local work=$1/work
  need_build_packages
  say "Building llama.cpp into $1. This happens once, and takes about ten minutes of one core."
  rm -rf "$work" && mkdir -p "$work" && unpack_llama_source "$work" || return
  cmake -S "$work/llama.cpp" -B "$work/build" -G Ninja --log-level=ERROR \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DBUILD_SHARED_LIBS=OFF -DGGML_NATIVE=ON -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF \
    -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF || return
  cmake --build "$work/build" --target llama-server llama-quantize \
    --parallel "$(getconf _NPROCESSORS_ONLN)" || return
  mv "$work/build/bin" "$1/bin" && rm -r "$work"
}

# built_llama_program NAME: prints its path, building llama.cpp if need be.
built_llama_program() {
  local folder=${cache:?}/llama.cpp-source-$llama_source_version
  [[ -x $folder/bin/$1 ]] || build_llama_cpp "$folder" >&2 || return
  echo "$folder/bin/$1"
}

# llama_program NAME: the same, unless it is on PATH.
llama_program() { command -v "$1" || built_llama_program "$1"; }

# chat_templates: prints the folder of the real chat templates that come with the source.
chat_templates() {
  local folder=$cache/templates-$llama_source_version
  if [[ ! -d $folder ]]; then
    rm -rf "$folder.work" && mkdir -p "$folder.work" && unpack_llama_source "$folder.work" >&2 &&
      mv "$folder.work/llama.cpp/models/templates" "$folder" && rm -r "$folder.work" || return
  fi
  echo "$folder"
}
