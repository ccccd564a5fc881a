/* A Windows program with no C library that runs its constructors, as one would, and stands in
 * for the HIP runtime. Its exit code sums up the last code object of each registered bundle. */
typedef unsigned long long u64;
typedef void (*constructor)(void);

static unsigned sum, bundles;

void *__hipRegisterFatBinary(const unsigned char **wrapper) {
  const unsigned char *bundle = wrapper[1], *next = bundle + 32;
  const u64 *record = 0;
  for (u64 left = *(const u64 *)(bundle + 24); left > 0; left--) {
    record = (const u64 *)next;
    next += 24 + record[2];
  }
  for (u64 at = 0; at < record[1]; at++) sum = sum * 31 + bundle[record[0] + at];
  bundles++;
  return wrapper;
}

void __hipUnregisterFatBinary(void) {}
void __hipRegisterFunction(void) {}
void __hipPopCallConfiguration(void) {}
void hipLaunchKernel(void) {}
int atexit(constructor function) { return 0; }

__attribute__((section(".CRT$XCA"))) const constructor first = 0;
__attribute__((section(".CRT$XCZ"))) const constructor last = 0;

int start(void) {
  for (const volatile constructor *volatile at = &first; at < &last; at++)
    if (*at) (*at)();
  return bundles == 3 ? 100 + sum % 150 : 0;
}
