#include "docs/examples/modules.h"
