// Compiles Verilator's runtime into one object, and makes every way of ending a simulation throw
// an exception. By default they exit the process, some of them with status 0.
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "simulator.h"
// NOLINTBEGIN(bugprone-suspicious-include)
#include "verilated.cpp"
#include "verilated_cov.cpp"
#include "verilated_dpi.cpp"
#include "verilated_threads.cpp"
#include "verilated_vcd_c.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace {

// The last error message printed. A failed assertion does not pass its message to vl_stop.
std::string last_error;

[[noreturn]] void throw_stop_error(const char* file, int line, const std::string& cause) {
  const bool has_location = file != nullptr && file[0] != '\0';
  throw std::runtime_error(
      has_location ? std::string(file) + ":" + std::to_string(line) + ": " + cause : cause);
}

}  // namespace

int dotcheck::print(const char* format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (std::strstr(text, "%Error") != nullptr || std::strstr(text, "%Fatal") != nullptr) {
    last_error.assign(text, std::strcspn(text, "\n"));
  }
  va_start(arguments, format);
  const int length = std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  return length;
}

void vl_finish(const char* file, int line, const char* /*scope*/) {
  throw_stop_error(file, line, "$finish");
}

void vl_stop(const char* file, int line, const char* /*scope*/) {
  if (last_error.empty()) throw_stop_error(file, line, "$stop");
  // Drops the time and the severity, up to "%Error: ".
  const std::string cause = last_error.substr(last_error.find(": ") + 2);
  last_error.clear();
  throw_stop_error(nullptr, 0, cause);
}

// Verilator only warns of a memory file that is missing or too short, and then continues.
void vl_warn(const char* file, int line, const char* /*scope*/, const char* message) {
  if (std::strstr(message, "$readmem") != nullptr) throw_stop_error(file, line, message);
  dotcheck::print("%%Warning: %s:%d: %s\n", file, line, message);
}

void vl_fatal(const char* file, int line, const char* /*scope*/, const char* message) {
  if (std::strstr(message, "converge") == nullptr) throw_stop_error(file, line, message);
  throw_stop_error(nullptr, 0, std::string("a combinational loop does not settle: ") + message);
}
