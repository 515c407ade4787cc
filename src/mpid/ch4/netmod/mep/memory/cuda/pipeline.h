#include "memory/gpu/pipeline.h"
