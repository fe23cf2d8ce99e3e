// Prints the seconds that dlopen takes in a process that has loaded only libc.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: load_time LIBRARY\n", stderr);
    return 2;
  }
  const double start = now();
  if (dlopen(argv[1], RTLD_NOW) == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  printf("%.9f\n", now() - start);
  return 0;
}
