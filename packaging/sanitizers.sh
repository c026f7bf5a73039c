# The sanitized builds of `packaging/test`. Source this file after setup.sh.
# shellcheck shell=bash

SANITIZER_PACKAGES=(clang-22 libc6-dbg libclang-rt-22-dev llvm-22)

# Between them they run each of Weft's own threads.
THREADED_SUITES=(
  cpu_kernels_test training_test feed_test traces_test watching_test
  studio_editing_test studio_files_test studio_run_test studio_search_test
)

# run_sanitized asan|tsan [CTEST OPTION...]
run_sanitized() {
  local preset=$1 reports=$PWD/build/$1/reports status=0 targets=() choice=()
  shift
  install_missing "${SANITIZER_PACKAGES[@]}"
  unpack_test_servers
  if [ "$preset" = tsan ]; then
    build tsan weft
    if [ -d build/tsan/tests/cuda ]; then
      THREADED_SUITES+=(cuda_launch_test)
    fi
    mapfile -t targets < <(cd tests && for suite in "${THREADED_SUITES[@]}"; do
      find . -name "$suite.cpp" -printf "$suite\n"
    done)
    targets+=(fault_probe)
    choice=(--tests-regex "^($(IFS='|' && echo "${THREADED_SUITES[*]}"))$")
  fi
  build "$preset" "${targets[@]}"

  rm -rf "$reports"
  mkdir "$reports"
  ctest --test-dir "build/$preset" --output-on-failure --no-tests=error --parallel "$(nproc)" \
    "${choice[@]}" "$@" || status=$?
  if grep --recursive --extended-regexp 'SUMMARY|CHECK failed' "$reports"; then
    status=1
  fi
  return $status
}

# fuzz_format SECONDS FORMAT. Its corpus is kept, so that each run goes on from the last.
fuzz_format() {
  local folder=build/asan/fuzz seconds=$1 format=$2
  mkdir -p "$folder/corpus/$format" "$folder/findings/$format"
  if build/asan/tests/bin/readers_fuzzer --format="$format" "$folder/corpus/$format" \
    -artifact_prefix="$folder/findings/$format/" -max_total_time="$seconds" -max_len=16384 \
    -timeout=10 -malloc_limit_mb=1024 2>"$folder/$format.log"; then
    echo "$format: $(tail -n 1 "$folder/$format.log")"
  else
    echo "$format: FAILED. See $folder/$format.log"
    return 1
  fi
}

# fuzz [SECONDS [FORMAT...]]
fuzz() {
  local seconds=${1:-60} formats=("${@:2}")
  install_missing "${SANITIZER_PACKAGES[@]}"
  build asan readers_fuzzer
  if [ ${#formats[@]} -eq 0 ]; then
    mapfile -t formats < <(build/asan/tests/bin/readers_fuzzer)
  fi
  export -f fuzz_format
  export ASAN_OPTIONS=log_path=stderr UBSAN_OPTIONS=log_path=stderr
  printf '%s\n' "${formats[@]}" |
    xargs --max-args 1 --max-procs "$(nproc)" bash -c 'fuzz_format "$@"' fuzz "$seconds"
}
