#include "memory/gpu/gpu.h"
