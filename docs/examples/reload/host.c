// Reloads a plugin 1,000 times while tensors of its older versions live: host PLUGIN FOLDER.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): for getline

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../modules.h"
#include "plugin.h"

enum { RELOADS = 1000, LIVE_VERSIONS = 8 };

typedef struct Version {
  int32_t number;
  char path[PATH_MAX];
  Receipts receipts;
  TB_Tensor tensors[WAYS];
} Version;

// The plugin's file, as the compiler left it.
typedef struct Image {
  char* bytes;
  size_t size;
} Image;

static void require(bool condition, const char* path, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s: %s\n", path, complaint);
  exit(1);
}

static void check(TB_Status status, const char* path) {
  char message[TB_MESSAGE_CAPACITY];
  require(!status, path, TB_Message(status, message, sizeof message));
}

static Image read_image(const char* path) {
  FILE* file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, path, "cannot open");
  const long size = ftell(file);
  require(size > 0 && fseek(file, 0, SEEK_SET) == 0, path, "cannot measure");
  const Image image = {malloc(size), size};
  require(image.bytes && fread(image.bytes, size, 1, file) == 1, path, "cannot read");
  fclose(file);
  return image;
}

// Stands in for the compiler: writes the plugin with another version number in it.
static void build(Image image, int32_t number, const char* path) {
  char* text = image.bytes;
  while (memcmp(text, VERSION_TAG, strlen(VERSION_TAG)) != 0) {
    require(++text + sizeof VERSION_TAG < image.bytes + image.size, path, "has no version tag");
  }
  sprintf(text + strlen(VERSION_TAG), "%04d", number);
  FILE* file = fopen(path, "wb");
  require(file && fwrite(image.bytes, image.size, 1, file) == 1 && fclose(file) == 0, path,
          "cannot write");
}

#ifdef _WIN32
static bool is_mapped(const char* path) { return GetModuleHandleA(strrchr(path, '/') + 1); }
#else
// Asks the kernel, which shows paths with their links resolved: so only the last part is compared.
static bool is_mapped(const char* path) {
  FILE* maps = fopen("/proc/self/maps", "r");
  require(maps, "/proc/self/maps", "cannot open");
  char* line = NULL;
  size_t capacity = 0;
  bool found = false;
  while (!found && getline(&line, &capacity, maps) > 0) found = strstr(line, strrchr(path, '/'));
  free(line);
  fclose(maps);
  return found;
}
#endif

// Loads a version, takes its tensors, and closes it at once. From then on only they keep it.
static void start(Version* version, Image image, const char* folder, int32_t number) {
  *version = (Version){.number = number};
  // A path of its own: for a path that is still loaded, dlopen would give the old code again.
  snprintf(version->path, sizeof version->path, "%s/plugin-%d-%d.so", folder, getpid(), number);
  build(image, number, version->path);
  void* module = dlopen(version->path, RTLD_NOW | RTLD_LOCAL);
  require(module, version->path, dlerror());
  __typeof__(plugin_make)* make = dlsym(module, "plugin_make");
  require(make, version->path, "does not export plugin_make");
  check(make(&version->receipts, version->tensors), version->path);
  require(dlclose(module) == 0, version->path, "cannot close");
}

// Releases a version's tensors. The order turns, so that each way gets to be the last holder.
static void finish(Version* version) {
  const char* path = version->path;
  for (int i = 0; i < WAYS; ++i) {
    const int way = (version->number + i) % WAYS;
    int32_t made_by = 0;
    check(TB_TensorRead(version->tensors[way], &made_by, sizeof made_by), path);
    require(made_by == version->number, path, "another version's code made the tensor");
    require(is_mapped(path), path, "unmapped before its last tensor was released");
    require(version->receipts.freed[way] == 0, path, "memory was freed while its tensor lived");
    check(TB_Release(version->tensors[way]), path);
    require(version->receipts.freed[way] == version->number, path,
            "memory was not freed once, by the version that made it");
  }
  require(version->receipts.allocator_destroyed == version->number, path,
          "the allocator was not destroyed once, by the version that made it");
  require(!is_mapped(path), path, "still mapped after its last tensor was released");
  remove(path);
}

int main(int argc, char** argv) {
  require(argc == 3, "usage", "host PLUGIN FOLDER");
  const Image image = read_image(argv[1]);
  static Version versions[LIVE_VERSIONS];
  for (int32_t number = 1; number <= RELOADS + LIVE_VERSIONS; ++number) {
    Version* slot = &versions[number % LIVE_VERSIONS];
    if (number > LIVE_VERSIONS) finish(slot);
    if (number <= RELOADS) start(slot, image, argv[2], number);
  }
  free(image.bytes);
  require(TB_LiveHandleCount() == 0, argv[1], "handles are still live");
  printf("%d versions ran, and each was unmapped with its last tensor\n", RELOADS);
  return 0;
}
