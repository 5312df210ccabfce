// Returns the name of the seeded bug that chosen_pkg.sv enables.
#include <stdlib.h>

const char* get_seeded_bug_name(void) {
  const char* name = getenv("SEEDED_BUG");
  return name ? name : "None";
}
