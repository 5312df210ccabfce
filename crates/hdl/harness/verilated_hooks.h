// Replaces functions that generated code calls in Verilator's runtime. It is included before that
// code, and after DOTCHECK_BASE_DIRECTORY is defined.
#ifndef DOTCHECK_HARNESS_VERILATED_HOOKS_H
#define DOTCHECK_HARNESS_VERILATED_HOOKS_H

#include <cctype>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "verilated.h"

#ifndef DOTCHECK_BASE_DIRECTORY
#define DOTCHECK_BASE_DIRECTORY "."
#endif

namespace dotcheck {

// The bits that replace the X result of a division by zero, which Verilator would set to 0. They
// are derived from the seed at power-up.
inline uint64_t unknown_bits = 0;

inline uint64_t get_unknown_value(int width) { return unknown_bits >> (64 - width); }

// Resolves a relative path against the bench file's directory, as for the design's sources.
inline std::string resolve_path(const std::string& path) {
  return path.empty() || path[0] == '/' ? path : DOTCHECK_BASE_DIRECTORY "/" + path;
}

// Returns `path`, or throws if Verilator would misread the file without an error. Verilator reads a
// directory as an empty file. Before version 5.024, it also drops the last word of a file if no
// character follows that word.
inline std::string check_memory_file(const std::string& path) {
  std::FILE* const file = std::fopen(path.c_str(), "r");
  if (file == nullptr) throw std::runtime_error(path + ": $readmem file not found");
  const int last_character = std::fseek(file, -1, SEEK_END) == 0 ? std::fgetc(file) : EOF;
  std::fclose(file);
  if (last_character == EOF) throw std::runtime_error(path + ": $readmem file is empty");
  if (VERILATOR_VERSION_INTEGER < 5024000 && std::isxdigit(last_character)) {
    throw std::runtime_error(path + ": this Verilator needs a newline after the last word");
  }
  return path;
}

inline IData open_file(const std::string& path, const std::string& mode) {
  return VL_FOPEN_NN(mode.rfind('r', 0) == 0 ? resolve_path(path) : path, mode);
}

// Defines a wrapper of Verilator's `operation` that returns unknown bits for a zero divisor.
#define DOTCHECK_DEFINE_DIVISION(Data, operation)                           \
  inline Data checked_##operation(int width, Data dividend, Data divisor) { \
    if (divisor == 0) return static_cast<Data>(get_unknown_value(width));   \
    return operation(width, dividend, divisor);                             \
  }
DOTCHECK_DEFINE_DIVISION(IData, VL_DIV_III)
DOTCHECK_DEFINE_DIVISION(QData, VL_DIV_QQQ)
DOTCHECK_DEFINE_DIVISION(IData, VL_DIVS_III)
DOTCHECK_DEFINE_DIVISION(QData, VL_DIVS_QQQ)
DOTCHECK_DEFINE_DIVISION(IData, VL_MODDIV_III)
DOTCHECK_DEFINE_DIVISION(QData, VL_MODDIV_QQQ)
DOTCHECK_DEFINE_DIVISION(IData, VL_MODDIVS_III)
DOTCHECK_DEFINE_DIVISION(QData, VL_MODDIVS_QQQ)

}  // namespace dotcheck

// Some versions of Verilator define these four as macros.
#undef VL_DIV_III
#undef VL_DIV_QQQ
#undef VL_MODDIV_III
#undef VL_MODDIV_QQQ
#define VL_DIV_III dotcheck::checked_VL_DIV_III
#define VL_DIV_QQQ dotcheck::checked_VL_DIV_QQQ
#define VL_DIVS_III dotcheck::checked_VL_DIVS_III
#define VL_DIVS_QQQ dotcheck::checked_VL_DIVS_QQQ
#define VL_MODDIV_III dotcheck::checked_VL_MODDIV_III
#define VL_MODDIV_QQQ dotcheck::checked_VL_MODDIV_QQQ
#define VL_MODDIVS_III dotcheck::checked_VL_MODDIVS_III
#define VL_MODDIVS_QQQ dotcheck::checked_VL_MODDIVS_QQQ

#define VL_FOPEN_NN dotcheck::open_file
#define VL_READMEM_N(is_hex, width, depth, lowest_index, path, ...) \
  VL_READMEM_N(is_hex, width, depth, lowest_index,                  \
               dotcheck::check_memory_file(dotcheck::resolve_path(path)), __VA_ARGS__)

#endif  // DOTCHECK_HARNESS_VERILATED_HOOKS_H
