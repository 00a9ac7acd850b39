// All kernels, and the sizes that their plans are made for.
#include "convolution.h"
#include "pooling.h"
#include "product.h"
#include "sums.h"

// Its results hold whatever was there.
XLA_FFI_Error* regrad_blank(XLA_FFI_CallFrame* frame) {
  answered_question(frame);
  return NULL;
}

const Size regrad_sizes[] = {LANES, PANEL, SCRATCH};
