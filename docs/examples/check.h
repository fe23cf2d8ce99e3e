// How the examples end on an error, or on a result other than the one that the manual gives.
#ifndef EXAMPLES_CHECK_H_
#define EXAMPLES_CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/tensorbuf.h>

static inline void check(TB_Status status) {
  if (status == 0) return;
  char message[TB_MESSAGE_CAPACITY];
  fprintf(stderr, "code %d: %s\n", TB_GetCode(status), TB_Message(status, message, sizeof message));
  exit(1);
}

static inline void expect(int holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

#endif
