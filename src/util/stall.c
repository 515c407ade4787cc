#include "util/stall.h"

mep_stall_fn *_Atomic mep_stall_observer;
