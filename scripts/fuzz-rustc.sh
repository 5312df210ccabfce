#!/bin/sh
# `make fuzz` sets RUSTC to this script. The script adds libFuzzer's instrumentation to the
# workspace's libraries only, because RUSTFLAGS would instrument every dependency too. Cargo
# compiles some of those libraries a second time for build.rs. These copies stay uninstrumented, and
# are recognised by the absence of --target.
case " $* " in
  *" --crate-name dotcheck_fuzz "*) exec rustc "$@" ;;
  *" --crate-name dotcheck"*" --target "*)
    exec rustc --cfg fuzzing -C opt-level=1 -C debug-assertions=on -C overflow-checks=on \
      -C passes=sancov-module \
      -C llvm-args=-sanitizer-coverage-level=3 \
      -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
      -C llvm-args=-sanitizer-coverage-pc-table \
      -C llvm-args=-sanitizer-coverage-trace-compares "$@"
    ;;
  *) exec rustc "$@" ;;
esac
