// The slow paths of the shadow runtime, its shadow memory, and the shadows of math library calls.
//
// Each thread keeps its counters in one memory-mapped file for each module (translation unit).
// Nothing has to be saved at exit, so the counts survive a crash or a signal.

#include "runtime.h"

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

ShadowCell* dotcheck_cells;
uint64_t dotcheck_address_mask;
int dotcheck_lacks_fma = 1;
_Thread_local ShadowCell dotcheck_slots[kSlotCount];
_Thread_local uint64_t dotcheck_caller;

// The header of a counts file. The module's line table follows it, and the records start at
// `records_offset`.
typedef struct CountsFile {
  uint64_t record_size;
  uint64_t table_size;
  uint64_t records_offset;
  // A ShadowCell's `origin` is derived from a record's address, so resolving it to a line needs the
  // process and the address at which this file is mapped.
  uint64_t process_id;
  uint64_t address;
  struct CountsFile* next;
  char table[];
} CountsFile;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_files_key;
static CountsFile* idle_files;
static uint64_t process_id;
static char counts_directory[PATH_MAX];

static void exit_with_error(const char* context) {
  fprintf(stderr, "dotcheck shadow: %s: %s\n", context, strerror(errno));
  _exit(2);
}

static void acquire_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }

// Moves the files of an exiting thread to the idle list. Later threads reuse them, which bounds the
// number of files.
static void release_thread_files(void* first) {
  CountsFile* last = first;
  while (last->next) {
    last = last->next;
  }
  acquire_lock();
  last->next = idle_files;
  idle_files = first;
  release_lock();
}

// Reserves the shadow memory. Only the pages that are written use physical memory. Addresses that
// are 1 TiB apart share a cell. If the process's address space is limited, less is reserved, and
// nearer addresses share a cell. The checksum detects such a collision, and the value is counted as
// untracked.
static void reserve_cells(void) {
  for (int address_bits = 40; address_bits >= 20; address_bits--) {
    const size_t size = sizeof(ShadowCell) << (address_bits - 2);
    void* cells = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (cells != MAP_FAILED) {
      madvise(cells, size, MADV_DONTDUMP);
      dotcheck_cells = cells;
      dotcheck_address_mask = (UINT64_C(1) << address_bits) - 4;
      return;
    }
  }
  exit_with_error("cannot reserve shadow memory");
}

// This runs before `main`, since the program may change its working directory or its environment.
//
// The executable and each instrumented shared library have a copy of this file. The loader merges
// their global variables but not their static ones, so every copy initialises its own static
// variables.
__attribute__((constructor(101))) static void initialize_runtime(void) {
  if (process_id != 0) {
    return;
  }
  const int saved_errno = errno;
  const char* directory = getenv("DOTCHECK_SHADOW_COUNTS");
  if (directory && *directory && !realpath(directory, counts_directory)) {
    exit_with_error(directory);
  }
  process_id = (uint64_t)getpid();
  pthread_key_create(&thread_files_key, release_thread_files);
  pthread_atfork(acquire_lock, release_lock, release_lock);
  if (!dotcheck_cells) {
    reserve_cells();
  }
#ifdef __x86_64__
  __builtin_cpu_init();
  dotcheck_lacks_fma = !__builtin_cpu_supports("fma");
#endif
  errno = saved_errno;
}

// A thread that exits after `dlclose` must not call `release_thread_files` in the unloaded library.
__attribute__((destructor(101))) static void finalize_runtime(void) {
  pthread_key_delete(thread_files_key);
}

static CountsFile* create_counts_file(const char* table, uint64_t table_size,
                                      uint64_t record_count) {
  const uint64_t offset = ((sizeof(CountsFile) + table_size) | ((1U << kOriginShift) - 1)) + 1;
  const uint64_t size = offset + record_count * sizeof(ShadowRecord);
  char path[PATH_MAX + sizeof "/counts-XXXXXX"];
  snprintf(path, sizeof path, "%s/counts-XXXXXX", counts_directory);
  const int descriptor = *counts_directory ? mkstemp(path) : -1;
  if (*counts_directory && (descriptor < 0 || ftruncate(descriptor, (off_t)size) != 0)) {
    exit_with_error(path);
  }
  const int map_flags =
      *counts_directory ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  CountsFile* counts = mmap(NULL, size, PROT_READ | PROT_WRITE, map_flags, descriptor, 0);
  if (counts == MAP_FAILED) {
    exit_with_error("cannot map the counts file");
  }
  close(descriptor);
  // Most pages are never touched, and should not be read ahead.
  madvise(counts, size, MADV_RANDOM);
  *counts = (CountsFile){0, table_size, offset, process_id, (uint64_t)counts, NULL};
  memcpy(counts->table, table, table_size);
  // `record_size` is written last, because it marks the file as complete.
  __atomic_store_n(&counts->record_size, sizeof(ShadowRecord), __ATOMIC_RELEASE);
  return counts;
}

uint64_t dotcheck_attach_records(uint64_t table, uint64_t table_size, uint64_t record_count) {
  const int saved_errno = errno;
  initialize_runtime();
  acquire_lock();
  CountsFile** link = &idle_files;
  while (*link && ((*link)->table_size != table_size ||
                   memcmp((*link)->table, (const char*)table, table_size) != 0)) {
    link = &(*link)->next;
  }
  CountsFile* counts = *link;
  if (counts) {
    *link = counts->next;
  }
  release_lock();
  counts = counts ? counts : create_counts_file((const char*)table, table_size, record_count);
  counts->next = pthread_getspecific(thread_files_key);
  pthread_setspecific(thread_files_key, counts);
  errno = saved_errno;
  return (uint64_t)counts + counts->records_offset;
}

void dotcheck_reset_cell(uint64_t record_address, ShadowCell* cell, uint32_t checksum) {
  ((ShadowRecord*)record_address)->untracked_value_count++;
  *cell = (ShadowCell){.checksum = checksum};
}

// Writes a cell only if it changes, so that the shadow of non-floating-point data uses no memory.
static void set_cell(uint64_t address, const ShadowCell* source) {
  if (memcmp((const char*)get_cell(address), (const char*)source, sizeof(ShadowCell)) != 0) {
    *get_cell(address) = *source;
  }
}

// Copies the shadows of `size` bytes. The ranges may overlap, as in memmove.
void dotcheck_copy_shadows(uint64_t destination, uint64_t source, uint64_t size) {
  for (uint64_t position = 0; destination && source && position + 4 <= size; position += 4) {
    const uint64_t offset = destination < source ? position : (size & ~UINT64_C(3)) - 4 - position;
    set_cell(destination + offset, get_cell(source + offset));
  }
}

void dotcheck_clear_shadows(uint64_t destination, uint64_t size) {
  for (uint64_t position = 0; destination && position + 4 <= size; position += 4) {
    set_cell(destination + position, &(ShadowCell){.checksum = 0});
  }
}

// A struct that is passed in memory is copied by the call itself, so the slot carries its address.
void dotcheck_send_struct(uint64_t slot, uint64_t source) {
  memcpy(&dotcheck_slots[slot % kSlotCount], &source, sizeof source);
}

void dotcheck_receive_struct(uint64_t slot, uint64_t destination, uint64_t size) {
  dotcheck_copy_shadows(destination, get_bits(dotcheck_slots[slot % kSlotCount].error), size);
  dotcheck_slots[slot % kSlotCount].shadow = (ShadowValue){0};
}

double dotcheck_emulate_fma(double a, double b, double c) { return fma(a, b, c); }

// Repeats an operation where the optimiser cannot fuse it. `opcode_initial` is the letter after the
// `f` of fadd, fsub, fmul or fdiv. For these operations, rounding to double and then to float gives
// the same result as rounding once.
double dotcheck_recompute_result(int opcode_initial, int is_float, double a, double b) {
  double result = 0;
  switch (opcode_initial) {
    case 'a': result = a + b; break;
    case 's': result = a - b; break;
    case 'm': result = a * b; break;
    default: result = a / b;
  }
  return is_float ? (float)result : result;
}

static void add_origin(uint32_t origins[kMaxOrigins], ShadowValue shadow) {
  const uint32_t origin = (ShadowCell){shadow}.origin;
  for (int index = 0; origin != 0 && index < kMaxOrigins; index++) {
    if (origins[index] == 0 || origins[index] == origin) {
      origins[index] = origin;
      return;
    }
  }
}

// Raises `*max_error` to the relative error of `result`. If the exact value is zero, any nonzero
// `error` counts as a relative error of 1.
static void update_max_relative_error(double* max_error, double error, double result) {
  const double ratio = result + error != 0 ? fabs(error / (result + error)) : error != 0;
  *max_error = ratio > *max_error ? fmin(ratio, DBL_MAX) : *max_error;
}

// Counts a cancellation, which is harmful if it exposes an error. A result of zero that has no
// error is not counted.
static void record_cancellation(ShadowRecord* record, const ShadowOperation* operation) {
  record->cancellation_count += operation->result != 0 || operation->error != 0;
  if (operation->error == 0) {
    return;
  }
  record->harmful_cancellation_count++;
  const double rounding_error =
      operation->larger_addend * (operation->is_float ? FLT_EPSILON : DBL_EPSILON) / 2;
  record->amplified_error_sum +=
      rounding_error < fabs(operation->result) ? rounding_error / fabs(operation->result) : 1;
  for (int index = 0; index < 3; index++) {
    if (operation->operands[index][0] != 0) {
      add_origin(record->error_sources, operation->operands[index]);
    }
  }
}

double dotcheck_record_operation(uint64_t record_address, const ShadowOperation* operation) {
  ShadowRecord* record = (ShadowRecord*)record_address;
  const double result = operation->result;
  for (int index = 0; index < 3; index++) {
    add_origin(record->predecessors, operation->operands[index]);
  }
  if (!isfinite(result)) {
    ++*(isnan(result) ? &record->nan_count : &record->infinity_count);
    record->exception_count += operation->nan_if_nonfinite == 0;
    return 0;
  }
  record->max_magnitude =
      fabs(result) > record->max_magnitude ? fabs(result) : record->max_magnitude;
  record->addend_sums += operation->smaller_addend;
  // Subnormal floats are normal as doubles, so the exponent histogram already identifies them.
  record->subnormal_count += !operation->is_float && result != 0 && fabs(result) < DBL_MIN;
  record->underflow_count += operation->has_underflowed;
  if (!isfinite(operation->error)) {
    record->untracked_value_count++;
    return 0;
  }
  update_max_relative_error(&record->max_accumulated_error, operation->error, result);
  update_max_relative_error(&record->max_rounding_error, operation->rounding_error, result);
  if (is_cancellation(operation->is_float, result, operation->larger_addend)) {
    record_cancellation(record, operation);
  }
  return operation->error;
}

// Defines the error of a math function. A float function is compared with its double version, and a
// double function with its long double version. `SELECT_OPERANDS` passes one operand or both.
#define DEFINE_ERROR_FUNCTION(name, SELECT_OPERANDS)                                          \
  static double compute_##name##_error(int is_float, double result, double a, double a_error, \
                                       double b, double b_error) {                            \
    (void)b, (void)b_error;                                                                   \
    return is_float ? name(SELECT_OPERANDS(a + a_error, b + b_error)) - result                \
                    : (double)(name##l(SELECT_OPERANDS((long double)a + a_error,              \
                                                       (long double)b + b_error)) -           \
                               result);                                                       \
  }

INLINE ShadowValue count_call(double (*compute_error)(int, double, double, double, double, double),
                              uint64_t record_address, int is_float, double result, double a,
                              ShadowValue a_shadow, double b, ShadowValue b_shadow) {
  const int saved_errno = errno;
  const double rounding_error = compute_error(is_float, result, a, 0, b, 0);
  const int is_exact = a_shadow[0] == 0 && b_shadow[0] == 0;
  const double error =
      is_exact ? rounding_error : compute_error(is_float, result, a, a_shadow[0], b, b_shadow[0]);
  errno = saved_errno;
  return count_rounded_result(
      record_address, (ShadowOperation){.result = result,
                                        .error = error,
                                        .rounding_error = rounding_error,
                                        .nan_if_nonfinite = a * 0 + b * 0,
                                        .operands = {a_shadow, b_shadow},
                                        .is_float = is_float,
                                        .has_underflowed = result == 0 && rounding_error != 0});
}

#define FIRST_OPERAND(a, b) a
#define BOTH_OPERANDS(a, b) a, b
#define UNARY(name)                                                                             \
  DEFINE_ERROR_FUNCTION(name, FIRST_OPERAND)                                                    \
  ShadowValue dotcheck_##name(uint64_t record_address, int is_float, double result, double a,   \
                              ShadowValue a_shadow) {                                           \
    return count_call(compute_##name##_error, record_address, is_float, result, a, a_shadow, 0, \
                      (ShadowValue){0});                                                        \
  }
#define BINARY(name)                                                                            \
  DEFINE_ERROR_FUNCTION(name, BOTH_OPERANDS)                                                    \
  ShadowValue dotcheck_##name(uint64_t record_address, int is_float, double result, double a,   \
                              ShadowValue a_shadow, double b, ShadowValue b_shadow) {           \
    return count_call(compute_##name##_error, record_address, is_float, result, a, a_shadow, b, \
                      b_shadow);                                                                \
  }

#include "math_functions.inc"
