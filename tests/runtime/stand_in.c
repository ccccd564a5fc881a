/* A stand-in for the HIP runtime's registration calls, which need no GPU this way. It hands each
 * bundle to the real comgr as the runtime does, and prints a hash of the code that comgr picks
 * for the target ID in STAND_IN_DEVICE. */
#include <amd_comgr/amd_comgr.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t hash(const unsigned char *bytes, size_t size) {
  uint64_t sum = size;
  for (size_t at = 0; at < size; at++) sum = sum * 1000003 + bytes[at];
  return sum;
}

static uint64_t from_plain(const char *bundle, const char *isa) {
  amd_comgr_data_t data;
  amd_comgr_code_object_info_t found = {.isa = isa};
  amd_comgr_create_data(AMD_COMGR_DATA_KIND_FATBIN, &data);
  amd_comgr_set_data(data, 4096, bundle);
  if (amd_comgr_lookup_code_object(data, &found, 1)) found.size = 0;
  amd_comgr_release_data(data);
  return hash((const unsigned char *)bundle + found.offset, found.size);
}

static uint64_t from_compressed(const char *bundle, const char *id) {
  uint32_t total;
  size_t size = 0;
  amd_comgr_data_t data, code;
  amd_comgr_data_set_t in, out;
  amd_comgr_action_info_t action;
  memcpy(&total, bundle + 8, sizeof total);
  amd_comgr_create_data(AMD_COMGR_DATA_KIND_OBJ_BUNDLE, &data);
  amd_comgr_set_data(data, total, bundle);
  amd_comgr_set_data_name(data, "bundle.hipfb");
  amd_comgr_create_data_set(&in);
  amd_comgr_create_data_set(&out);
  amd_comgr_data_set_add(in, data);
  amd_comgr_create_action_info(&action);
  amd_comgr_action_info_set_bundle_entry_ids(action, &id, 1);
  if (amd_comgr_do_action(AMD_COMGR_ACTION_UNBUNDLE, action, in, out) ||
      amd_comgr_action_data_get_data(out, AMD_COMGR_DATA_KIND_EXECUTABLE, 0, &code))
    return 0;
  amd_comgr_get_data(code, &size, NULL);
  char *bytes = malloc(size + 1);
  amd_comgr_get_data(code, &size, bytes);
  uint64_t sum = hash((unsigned char *)bytes, size);
  free(bytes);
  return sum;
}

/* Zero if comgr finds nothing. */
uint64_t pick(const char *bundle, const char *device) {
  char id[128];
  snprintf(id, sizeof id, "hipv4-amdgcn-amd-amdhsa--%s", device);
  return memcmp(bundle, "CCOB", 4) ? from_plain(bundle, id + strlen("hipv4-"))
                                   : from_compressed(bundle, id);
}

struct wrapper {
  uint32_t magic, version;
  const char *bundle;
};

void *__hipRegisterFatBinary(struct wrapper *wrapper) {
  printf("%lx\n", (unsigned long)pick(wrapper->bundle, getenv("STAND_IN_DEVICE")));
  fflush(stdout);
  return wrapper;
}

void __hipUnregisterFatBinary(void) {}
void __hipRegisterFunction(void) {}
void __hipRegisterVar(void) {}
void __hipRegisterManagedVar(void) {}
void __hipRegisterSurface(void) {}
void __hipRegisterTexture(void) {}
void __hipPopCallConfiguration(void) {}
void hipLaunchKernel(void) {}
