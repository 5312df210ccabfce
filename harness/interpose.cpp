// Reports which files and environment variables a model reads, to src/worker/runtime_inputs.
//
// The executable defines wrappers with the names of C library functions, so the loader binds every
// shared library to the wrappers: a model, the libraries that it needs or loads, and the C++
// library that implements `ifstream`. A wrapper reports the access to the observer, which is a
// callback, and calls the real function. Only a worker whose inputs are being recorded sets an
// observer.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

// Mirrors `Access` in src/worker/runtime_inputs/recorder.rs.
enum class Access : int {
  kRead,
  kOverwrite,
  kList,
  kVariable,
  kLoad,
  kUnload,
  kUntracked,
  kReadLink,
  kResolve
};

using Observer = void(Access access, int directory, const char* name);
using LibraryVisitor = void(void* context, const char* path, bool is_search_directory);

std::atomic<Observer*> observer;

void report_access(Access access, const char* name, int directory = AT_FDCWD) {
  Observer* const current = observer.load(std::memory_order_relaxed);
  if (current == nullptr || name == nullptr) return;
  const int saved_errno = errno;
  current(access, directory, name);
  errno = saved_errno;
}

void report_open(const char* path, int flags, int directory = AT_FDCWD) {
  if ((flags & O_TRUNC) != 0) {
    report_access(Access::kOverwrite, path, directory);
  } else if ((flags & O_DIRECTORY) != 0) {
    report_access(Access::kList, path, directory);
  } else if ((flags & O_ACCMODE) != O_WRONLY) {
    report_access(Access::kRead, path, directory);
  }
}

void report_fopen(const char* path, const char* mode) {
  if (mode[0] == 'w') {
    report_access(Access::kOverwrite, path);
  } else if (mode[0] == 'r' || std::strchr(mode, '+') != nullptr) {
    report_access(Access::kRead, path);
  }
}

// A library that is loaded with RTLD_DEEPBIND is bound to its own dependencies first, so it
// bypasses the functions of this file.
void report_dlopen(const char* name, int flags) {
  if ((flags & RTLD_DEEPBIND) != 0) report_access(Access::kUntracked, name);
  report_access(Access::kLoad, name);
}

// Returns the C library's definition of `name`.
// It takes no lock, since a worker may be forked while another thread is in this function.
void* find_next_definition(std::atomic<void*>& cached, const char* name) {
  if (cached.load() == nullptr) cached.store(dlsym(RTLD_NEXT, name));
  return cached.load();
}

char* find_variable(const char* name) {
  report_access(Access::kVariable, name);
  const size_t length = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
      return *entry + length + 1;
    }
  }
  return nullptr;
}

}  // namespace

// Declares `interpose_<name>` with the symbol name `name`. Its different C++ name avoids conflicts
// with the declarations, redirections and inline wrappers of system headers.
#define DECLARE(Result, name, parameters)           \
  extern "C" __attribute__((visibility("default"))) \
  Result interpose_##name parameters __asm__(#name)

#define INTERPOSE(Result, name, parameters, arguments, report)                \
  DECLARE(Result, name, parameters);                                          \
  Result interpose_##name parameters {                                        \
    static std::atomic<void*> next;                                           \
    report;                                                                   \
    void* const function = find_next_definition(next, #name);                 \
    return reinterpret_cast<decltype(&interpose_##name)>(function) arguments; \
  }

// The optional mode argument is present only if `flags` can create a file.
#define READ_MODE_AND_REPORT(directory)                                             \
  va_list optional;                                                                 \
  va_start(optional, flags);                                                        \
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; \
  const mode_t mode = has_mode ? va_arg(optional, mode_t) : 0;                      \
  va_end(optional);                                                                 \
  report_open(path, flags, directory)

// `suffix` is empty, or 64 for the large-file variants. `_FORTIFY_SOURCE` calls `__open*_2`.
#define INTERPOSE_FILE_FUNCTIONS(suffix)                                                       \
  INTERPOSE(int, open##suffix, (const char* path, int flags, ...), (path, flags, mode),        \
            READ_MODE_AND_REPORT(AT_FDCWD))                                                    \
  INTERPOSE(int, openat##suffix, (int base, const char* path, int flags, ...),                 \
            (base, path, flags, mode), READ_MODE_AND_REPORT(base))                             \
  INTERPOSE(int, __open##suffix##_2, (const char* path, int flags), (path, flags),             \
            report_open(path, flags))                                                          \
  INTERPOSE(int, __openat##suffix##_2, (int base, const char* path, int flags),                \
            (base, path, flags), report_open(path, flags, base))                               \
  INTERPOSE(void*, fopen##suffix, (const char* path, const char* mode), (path, mode),          \
            report_fopen(path, mode))                                                          \
  INTERPOSE(void*, freopen##suffix, (const char* path, const char* mode, void* stream),        \
            (path, mode, stream), report_fopen(path, mode))                                    \
  INTERPOSE(int, scandir##suffix, (const char* path, void* list, void* filter, void* compare), \
            (path, list, filter, compare), report_access(Access::kList, path))                 \
  INTERPOSE(int, glob##suffix, (const char* pattern, int flags, void* on_error, void* result), \
            (pattern, flags, on_error, result), report_access(Access::kUntracked, pattern))

// Before glibc 2.33, the shared C library does not export `stat`, `lstat` or `fstatat`.
#define INTERPOSE_STATUS_FUNCTIONS(suffix)                                               \
  INTERPOSE(int, stat##suffix, (const char* path, void* status), (path, status),         \
            report_access(Access::kRead, path))                                          \
  INTERPOSE(int, lstat##suffix, (const char* path, void* status), (path, status),        \
            report_access(Access::kRead, path))                                          \
  INTERPOSE(int, fstatat##suffix, (int base, const char* path, void* status, int flags), \
            (base, path, status, flags), report_access(Access::kRead, path, base))

INTERPOSE_FILE_FUNCTIONS()
INTERPOSE_FILE_FUNCTIONS(64)
#if __GLIBC_PREREQ(2, 33)
INTERPOSE_STATUS_FUNCTIONS()
INTERPOSE_STATUS_FUNCTIONS(64)
#endif
INTERPOSE(int, access, (const char* path, int mode), (path, mode),
          report_access(Access::kRead, path))
INTERPOSE(int, faccessat, (int base, const char* path, int mode, int flags),
          (base, path, mode, flags), report_access(Access::kRead, path, base))
INTERPOSE(ssize_t, readlink, (const char* path, char* buffer, size_t size), (path, buffer, size),
          report_access(Access::kReadLink, path))
INTERPOSE(ssize_t, __readlink_chk, (const char* path, char* buffer, size_t size, size_t capacity),
          (path, buffer, size, capacity), report_access(Access::kReadLink, path))
INTERPOSE(ssize_t, readlinkat, (int base, const char* path, char* buffer, size_t size),
          (base, path, buffer, size), report_access(Access::kReadLink, path, base))
INTERPOSE(ssize_t, __readlinkat_chk,
          (int base, const char* path, char* buffer, size_t size, size_t capacity),
          (base, path, buffer, size, capacity), report_access(Access::kReadLink, path, base))
INTERPOSE(char*, canonicalize_file_name, (const char* path), (path),
          report_access(Access::kResolve, path))
INTERPOSE(char*, __realpath_chk, (const char* path, char* buffer, size_t capacity),
          (path, buffer, capacity), report_access(Access::kResolve, path))
// `dlsym` may return the oldest version of `realpath`, which rejects a null buffer.
INTERPOSE(char*, realpath, (const char* path, char* buffer), (path, buffer),
          if (buffer == nullptr) return interpose_canonicalize_file_name(path);
          report_access(Access::kResolve, path))
INTERPOSE(void*, opendir, (const char* path), (path), report_access(Access::kList, path))
INTERPOSE(int, connect, (int socket, const void* address, unsigned length),
          (socket, address, length), report_access(Access::kUntracked, ""))
// The real `dlopen` uses its return address to identify the calling library, whose run path it
// searches. The wrapper must therefore make a tail call, so this file is always optimised.
INTERPOSE(void*, dlopen, (const char* name, int flags), (name, flags), report_dlopen(name, flags))
INTERPOSE(int, dlclose, (void* handle), (handle), report_access(Access::kUnload, ""))

// An allocator may call `getenv` while `dlsym` is allocating, so `getenv` does not use `dlsym`.
DECLARE(char*, getenv, (const char* name));
char* interpose_getenv(const char* name) { return find_variable(name); }
INTERPOSE(char*, secure_getenv, (const char* name), (name), report_access(Access::kVariable, name))

// Sets the observer, and returns whether shared libraries are bound to the functions above. They
// are not if this code is itself in a library that was loaded after the C library.
extern "C" bool dotcheck_set_observer(Observer* new_observer) {
  observer.store(new_observer);
  Dl_info this_object;
  Dl_info bound_object;
  return dladdr(&observer, &this_object) != 0 &&
         dladdr(dlsym(RTLD_DEFAULT, "fopen"), &bound_object) != 0 &&
         this_object.dli_fbase == bound_object.dli_fbase;
}

// Calls `visit` for each loaded library, and for each directory in that library's search path.
extern "C" void dotcheck_visit_libraries(LibraryVisitor* visit, void* context) {
  for (link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    // The executable has no name, and the vDSO has no directory.
    if (std::strchr(library->l_name, '/') == nullptr) continue;
    visit(context, library->l_name, false);
    Dl_serinfo size;
    if (dlinfo(library, RTLD_DI_SERINFOSIZE, &size) != 0) continue;
    std::vector<Dl_serinfo> buffer(size.dls_size / sizeof size + 1, size);
    if (dlinfo(library, RTLD_DI_SERINFO, buffer.data()) != 0) continue;
    const Dl_serpath* const directories = buffer[0].dls_serpath;
    for (unsigned index = 0; index < size.dls_cnt; ++index) {
      visit(context, directories[index].dls_name, true);
    }
  }
}
