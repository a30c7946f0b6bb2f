// Stands in for libascendcl.so, and holds its caller to the order and sizes that ACL documents.
//
// DOUBLE_LOG     receives a line for each call, each broken rule ("BROKEN") and each leak ("LEAK")
// DOUBLE_FAIL    the number, from 1, of the call that fails
// DOUBLE_KERNEL  the status with which every kernel ends, such as 507046 for one that hangs
// DOUBLE_SOC, DOUBLE_DEVICES  what the machine has
//
// Kernels run only when their stream is waited for, and the host cannot touch device memory.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kInvalid = 100000, kRepeatedInit = 100002, kNoContext = 107002, kInternal = 507899 };
enum { kFree, kMemory, kStream, kEvent };

typedef struct Object {
  int kind;
  char *bytes;
  size_t size;
  // Of a stream: the kernel that it holds.
  void (*run)(void *, uint32_t);
  void *closure;
  uint32_t blocks;
  // Of an event: where and when it was recorded, and whether the stream has got there.
  struct Object *stream;
  int launchesBefore, reached;
} Object;

static Object objects[4096], defaultStream = {kStream};
static int count, calls, launches, initialized, finalized, deviceHolds;
static char syncBase;
static _Thread_local int device = -1, lastError;
static _Thread_local const char *message;

#define NOTE(...)                                                                                  \
  do {                                                                                             \
    FILE *log = fopen(getenv("DOUBLE_LOG"), "a");                                                  \
    fprintf(log, __VA_ARGS__);                                                                     \
    fputc('\n', log);                                                                              \
    fclose(log);                                                                                   \
  } while (0)
#define REQUIRE(rule)                                                                              \
  if (!(rule)) {                                                                                   \
    NOTE("BROKEN %s: %s", __func__, #rule);                                                        \
    return lastError = kInvalid;                                                                   \
  }
#define ENTER()                                                                                    \
  if (attempt(__func__))                                                                           \
    return kInternal;                                                                              \
  REQUIRE(initialized && !finalized)
#define ENTER_DEVICE()                                                                             \
  ENTER();                                                                                         \
  REQUIRE(device >= 0)
// A release that is made to fail still releases, so that only a missing call is a leak.
#define RELEASE(object, wanted)                                                                    \
  REQUIRE(device >= 0 && !finalized && is(object, wanted));                                        \
  (object)->kind = kFree;                                                                          \
  return attempt(__func__)

static int setting(const char *name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

static int attempt(const char *name) {
  NOTE("%s", name);
  if (++calls != setting("DOUBLE_FAIL", 0))
    return 0;
  message = "EE9999: made to fail\n";
  return lastError = kInternal;
}

static int is(const Object *object, int kind) {
  return object >= objects && object < objects + count && object->kind == kind;
}

static int live(int kind) {
  int found = 0;
  for (int i = 0; i < count; ++i)
    found += objects[i].kind == kind;
  return found;
}

static int isBusy(void) {
  int busy = defaultStream.run != NULL;
  for (int i = 0; i < count; ++i)
    busy |= objects[i].kind == kStream && objects[i].run;
  return busy;
}

static Object *make(int kind) {
  objects[count].kind = kind;
  return &objects[count++];
}

static Object *memoryAt(const void *address, size_t size) {
  const char *start = address;
  for (Object *each = objects; each < objects + count; ++each)
    if (each->kind == kMemory && start >= each->bytes && start + size <= each->bytes + each->size)
      return each;
  return NULL;
}

static void protectAll(int protection) {
  for (int i = 0; i < count; ++i)
    if (objects[i].kind == kMemory)
      mprotect(objects[i].bytes, objects[i].size, protection);
}

#define TAKE_STREAM(stream)                                                                        \
  REQUIRE(!stream || is(stream, kStream));                                                         \
  stream = stream ? stream : &defaultStream

__attribute__((destructor)) static void reportLeaks(void) {
  int objectsLeft = live(kMemory) + live(kStream) + live(kEvent);
  if (objectsLeft || deviceHolds || initialized != finalized)
    NOTE("LEAK %d objects, %d devices, %d runtimes", objectsLeft, deviceHolds,
         initialized - finalized);
}

const char *aclGetRecentErrMsg(void) { return message; }

int aclrtGetLastError(int level) {
  REQUIRE(level == 0);
  int status = lastError;
  lastError = 0;
  return status;
}

int aclInit(const char *config) {
  if (attempt(__func__))
    return kInternal;
  REQUIRE(!finalized);
  if (initialized)
    return lastError = kRepeatedInit;
  initialized = 1;
  return 0;
}

int aclFinalize(void) {
  REQUIRE(initialized && !finalized && deviceHolds == 0);
  finalized = 1;
  return attempt(__func__);
}

int aclrtGetDeviceCount(uint32_t *devices) {
  ENTER();
  *devices = setting("DOUBLE_DEVICES", 2);
  return 0;
}

int aclrtGetDevice(int32_t *current) {
  ENTER();
  *current = device;
  return device < 0 ? lastError = kNoContext : 0;
}

int aclrtSetDevice(int32_t number) {
  ENTER();
  REQUIRE(number >= 0 && number < setting("DOUBLE_DEVICES", 2));
  NOTE("= device %d", number);
  device = number;
  ++deviceHolds;
  return 0;
}

int aclrtResetDevice(int32_t number) {
  REQUIRE(deviceHolds > 1 || (deviceHolds == 1 && live(kStream) + live(kEvent) == 0));
  if (--deviceHolds == 0)
    device = -1;
  return attempt(__func__);
}

const char *aclrtGetSocName(void) {
  if (attempt(__func__) || device < 0)
    return NULL;
  return getenv("DOUBLE_SOC") ? getenv("DOUBLE_SOC") : "Ascend950PR_9589";
}

int aclrtGetDeviceInfo(uint32_t number, int attribute, int64_t *value) {
  ENTER();
  REQUIRE(attribute == 102);
  *value = setting("DOUBLE_CUBES", 32);
  return 0;
}

int aclrtGetHardwareSyncAddr(void **address) {
  ENTER_DEVICE();
  REQUIRE(getenv("DOUBLE_SOC") && strncmp(getenv("DOUBLE_SOC"), "Ascend910", 9) == 0);
  *address = &syncBase;
  return 0;
}

int aclrtCreateStream(Object **stream) {
  ENTER_DEVICE();
  *stream = make(kStream);
  return 0;
}

int aclrtDestroyStream(Object *stream) {
  REQUIRE(is(stream, kStream) && !stream->run); // it would wait for ever
  RELEASE(stream, kStream);
}

int aclrtDestroyStreamForce(Object *stream) { RELEASE(stream, kStream); }

int aclrtStreamAbort(Object *stream) {
  TAKE_STREAM(stream);
  stream->run = NULL;
  return attempt(__func__);
}

int aclrtSynchronizeStreamWithTimeout(Object *stream, int32_t milliseconds) {
  ENTER_DEVICE();
  TAKE_STREAM(stream);
  REQUIRE(milliseconds > 0);
  NOTE("= timeout %d", milliseconds);
  if (stream->run && setting("DOUBLE_KERNEL", 0))
    return lastError = setting("DOUBLE_KERNEL", 0);
  protectAll(PROT_READ | PROT_WRITE);
  for (uint32_t block = 0; stream->run && block < stream->blocks; ++block)
    stream->run(stream->closure, block);
  protectAll(PROT_NONE);
  stream->run = NULL;
  for (int i = 0; i < count; ++i)
    objects[i].reached |= objects[i].stream == stream;
  return 0;
}

int aclrtMalloc(void **address, size_t size, int policy) {
  ENTER_DEVICE();
  REQUIRE(size > 0 && policy == 0);
  NOTE("= bytes %zu", size);
  Object *memory = make(kMemory);
  memory->size = size;
  *address = memory->bytes = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(memory->bytes, 0xCD, size); // ACL does not clear it
  mprotect(memory->bytes, size, PROT_NONE);
  return 0;
}

int aclrtFree(void *address) {
  Object *memory = memoryAt(address, 1);
  REQUIRE(memory && memory->bytes == address && !isBusy());
  munmap(address, memory->size);
  RELEASE(memory, kMemory);
}

int aclrtMemcpy(void *to, size_t room, const void *from, size_t size, int kind) {
  ENTER_DEVICE();
  REQUIRE(size > 0 && size <= room && !isBusy());
  REQUIRE(kind == 1 ? memoryAt(to, room) && !memoryAt(from, 1)
                    : kind == 2 && memoryAt(from, size) && !memoryAt(to, 1));
  protectAll(PROT_READ | PROT_WRITE);
  memcpy(to, from, size);
  protectAll(PROT_NONE);
  return 0;
}

int aclrtCreateEventWithFlag(Object **event, uint32_t flag) {
  ENTER_DEVICE();
  REQUIRE(flag == 8); // no other kind of event tells the time
  *event = make(kEvent);
  return 0;
}

int aclrtDestroyEvent(Object *event) { RELEASE(event, kEvent); }

int aclrtRecordEvent(Object *event, Object *stream) {
  ENTER_DEVICE();
  TAKE_STREAM(stream);
  REQUIRE(is(event, kEvent));
  *event = (Object){kEvent, .stream = stream, .launchesBefore = launches};
  return 0;
}

// The first kernel takes 40 us, as if it were being loaded, and each later one 12.5 us.
int aclrtEventElapsedTime(float *milliseconds, Object *start, Object *end) {
  ENTER_DEVICE();
  REQUIRE(is(start, kEvent) && is(end, kEvent) && start->reached && end->reached);
  REQUIRE(start->stream == end->stream && end->launchesBefore == start->launchesBefore + 1);
  *milliseconds = start->launchesBefore == 0 ? 0.04f : 0.0125f;
  return 0;
}

// What the code that our bisheng writes for <<<...>>> calls.

int checkKernelPointer(const void *address) {
  REQUIRE(!address || memoryAt(address, 1));
  return 0;
}

int checkSyncAddress(uint64_t address) {
  REQUIRE(address == (uint64_t)&syncBase);
  NOTE("= sync set");
  return 0;
}

int launch(uint32_t blocks, uint32_t ubBytes, Object *stream, void (*run)(void *, uint32_t),
           void *closure) {
  ENTER_DEVICE();
  NOTE("= blocks %u\n= ub %u\n= stream %lu", blocks, ubBytes, (unsigned long)stream);
  TAKE_STREAM(stream);
  REQUIRE(blocks >= 1 && blocks <= 65535 && !stream->run);
  *stream = (Object){kStream, .run = run, .closure = closure, .blocks = blocks};
  ++launches;
  return 0;
}
