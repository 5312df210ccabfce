// A DPI function whose result depends on a header, a compile flag and a linked library.
#include <math.h>

#include "offset.h"

int hash_key(int key) { return (int)cbrt(key) * FACTOR + OFFSET; }
