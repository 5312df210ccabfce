// The DPI function through which the timing designs read the environment variable BEHAVIOUR.
#include <stdlib.h>
#include <string.h>

unsigned char is_selected(const char* name) {
  const char* selected = getenv("BEHAVIOUR");
  return selected != NULL && strcmp(selected, name) == 0;
}
