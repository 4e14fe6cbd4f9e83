// Where the buffers are. During a recording every tensor gets a mapping of its own with wide gaps
// around it, so that an overrun, a freed tensor and a host pointer can be told apart.
#pragma once

#include "access.h"

namespace ladder::trace {

// The buffer that holds this address or has it in a gap; null if there is none.
Buffer* buffer_near(uintptr_t address);

// The buffer for memory that someone else owns, until the recording ends.
Buffer& borrow(Span span, size_t gap);

void take_over_allocation();
void hand_back_allocation();

}  // namespace ladder::trace
