// A kernel is a function that does one task of a call. XLA's own threads share out the tasks.
//
// The caller's attribute "plan" has the numbers of tasks and of threads, and then the kernel's
// settings. Each task writes its own part of the results, so which thread takes it changes no
// number.
#pragma once
#include <stdatomic.h>
#include <stdlib.h>

#include "vectors.h"
#include "xla/ffi/api/c_api.h"

enum { MOST_SETTINGS = 32, MOST_ARRAYS = 12, SCRATCH = 1 << 19 };

// `arrays` are the operands and then the results. One without elements is NULL.
typedef void Kernel(const void* settings, float* const* arrays, Size task, float* scratch);

typedef struct {
  Kernel* kernel;
  Size tasks, settings[MOST_SETTINGS];
  float* arrays[MOST_ARRAYS];
  const XLA_FFI_Api* api;
  XLA_FFI_Future* future;
  _Atomic Size started, finished, threads;
} Call;

// A thread's own, so that it stays in that core's cache.
static _Thread_local float scratch_space[SCRATCH + LANES];

static float* scratch(void) {
  return (float*)((uintptr_t)(scratch_space + LANES) & -sizeof(Vector));
}

// No thread waits for another: the one that finishes the last task lets XLA go on.
static void work(void* shared) {
  Call* call = shared;
  const XLA_FFI_Api* api = call->api;
  XLA_FFI_Future_SetAvailable_Args done = {sizeof done, NULL, NULL};
  for (Size task; (task = call->started++) < call->tasks;) {
    call->kernel(call->settings, call->arrays, task, scratch());
    if (++call->finished == call->tasks) done.future = call->future;
  }
  if (--call->threads == 0) free(call);
  if (done.future) api->XLA_FFI_Future_SetAvailable(&done);
}

static int failed(const XLA_FFI_Api* api, XLA_FFI_Error* error) {
  XLA_FFI_Error_Destroy_Args args = {sizeof args, NULL, error};
  if (error) api->XLA_FFI_Error_Destroy(&args);
  return error != NULL;
}

static float* elements(const XLA_FFI_Buffer* buffer) {
  for (Size axis = 0; axis < buffer->rank; axis++)
    if (!buffer->dims[axis]) return NULL;
  return buffer->data;
}

// XLA first calls each handler to ask which version of its interface that was built for.
static int answered_question(XLA_FFI_CallFrame* frame) {
  XLA_FFI_Extension_Base* question = frame->extension_start;
  if (!question || question->type != XLA_FFI_Extension_Metadata) return 0;
  ((XLA_FFI_Metadata_Extension*)question)->metadata->api_version = (XLA_FFI_Api_Version){
      XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
  return 1;
}

static Size threads_of(XLA_FFI_CallFrame* frame) {
  Size count = 1;
  XLA_FFI_ThreadPool_NumThreads_Args args = {sizeof args, NULL, frame->ctx, &count};
  return failed(frame->api, frame->api->XLA_FFI_ThreadPool_NumThreads(&args)) ? 1 : count;
}

static int scheduled(XLA_FFI_CallFrame* frame, XLA_FFI_Task* task, Call* call) {
  XLA_FFI_ThreadPool_Schedule_Args args = {sizeof args, NULL, frame->ctx, task, call};
  return !failed(frame->api, frame->api->XLA_FFI_ThreadPool_Schedule(&args));
}

// A copy of the call that outlives the handler, with a future for XLA to wait on. Or NULL.
static Call* with_future(XLA_FFI_CallFrame* frame, const Call* call) {
  XLA_FFI_Future_Create_Args args = {sizeof args, NULL, NULL};
  Call* copy = malloc(sizeof *copy);
  if (!copy || failed(frame->api, frame->api->XLA_FFI_Future_Create(&args)))
    return free(copy), NULL;
  *copy = *call;
  copy->future = frame->future = args.future;
  return copy;
}

static XLA_FFI_Error* run(XLA_FFI_CallFrame* frame, Kernel* kernel) {
  if (answered_question(frame)) return NULL;
  const XLA_FFI_Array* plan = frame->attrs.attrs[0];
  const Size* numbers = plan->data;
  const Size threads = numbers[1] > 1 ? least(numbers[1], threads_of(frame)) : 1;
  Call call = {.kernel = kernel, .tasks = numbers[0], .api = frame->api, .threads = threads};
  memcpy(call.settings, numbers + 2, (plan->size - 2) * sizeof(Size));
  float** array = call.arrays;
  for (Size i = 0; i < frame->args.size; i++) *array++ = elements(frame->args.args[i]);
  for (Size i = 0; i < frame->rets.size; i++) *array++ = elements(frame->rets.rets[i]);

  Call* shared = threads > 1 ? with_future(frame, &call) : NULL;
  if (!shared) {
    for (Size task = 0; task < call.tasks; task++)
      kernel(call.settings, call.arrays, task, scratch());
    return NULL;
  }
  for (Size i = 1; i < threads; i++)
    if (!scheduled(frame, work, shared)) shared->threads--;
  work(shared);
  return NULL;
}

#define KERNEL(name)                                                                  \
  static Kernel name;                                                                 \
  XLA_FFI_Error* regrad_##name(XLA_FFI_CallFrame* frame) { return run(frame, name); } \
  static void name(const void* settings, float* const* arrays, Size task, float* scratch)
