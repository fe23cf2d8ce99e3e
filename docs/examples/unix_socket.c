// Passes a tensor to another process over a Unix socket. The receiver doubles it in place.
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <tensorbuf/tensorbuf.h>
#include <unistd.h>

#include "check.h"

// What travels beside the descriptor. The receiver need not trust it: tensorbuf checks it all.
typedef struct Description {
  size_t storage_offset, storage_size, byte_offset;
  int32_t dtype, rank;
  int64_t dims[TB_MAX_RANK], strides[TB_MAX_RANK];
} Description;

static void send_tensor(int socket, TB_Tensor tensor) {
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  check(TB_GetTensorSpec(tensor, &spec));
  Description sent = {.byte_offset = spec.byte_offset, .dtype = spec.dtype, .rank = spec.rank};
  for (int32_t axis = 0; axis < spec.rank; ++axis) {
    sent.dims[axis] = spec.dims[axis];
    sent.strides[axis] = spec.strides[axis];
  }
  TB_Storage storage;
  int32_t descriptor;
  check(TB_TensorStorage(tensor, &storage));
  check(TB_ExportSharedStorage(storage, &descriptor, &sent.storage_offset, &sent.storage_size));
  TB_Release(storage);

  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){&sent, sizeof sent},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  struct cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = (struct cmsghdr){
      .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  expect(sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof sent, "cannot send the tensor");
  close(descriptor);  // the message keeps the memory now
}

static TB_Tensor receive_tensor(int socket) {
  Description got;
  int32_t descriptor;
  // CMSG_SPACE's padding would have room for a second descriptor, which we would leak.
  _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof descriptor)];
  struct msghdr message = {.msg_iov = &(struct iovec){&got, sizeof got},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  expect(recvmsg(socket, &message, MSG_CMSG_CLOEXEC) == sizeof got, "no tensor came");
  const struct cmsghdr* rights = CMSG_FIRSTHDR(&message);
  expect(rights && rights->cmsg_type == SCM_RIGHTS, "no descriptor came");
  memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);

  TB_Storage storage;
  check(TB_ImportSharedStorage(descriptor, got.storage_offset, got.storage_size, 0, &storage));
  close(descriptor);  // the mapping keeps the memory now
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = got.dtype,
                              .rank = got.rank,
                              .dims = got.dims,
                              .strides = got.strides,
                              .byte_offset = got.byte_offset};
  TB_Tensor tensor;
  check(TB_NewTensorFromSpec(&spec, storage, &tensor));
  TB_Release(storage);
  return tensor;
}

static void run_receiver(int socket) {
  const TB_Tensor tensor = receive_tensor(socket);
  expect(TB_TensorType(tensor) == TB_FLOAT32, "the tensor is not float32");
  void* data;
  check(TB_TensorWaitForWriteReady(tensor, -1, &data));
  float* values = data;
  for (int64_t i = 0; i < TB_TensorElementCount(tensor); ++i) values[i] *= 2;
  TB_Release(tensor);
}

static void run_sender(int socket) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  const int64_t dims[] = {2, 3};
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = TB_FLOAT32,
                              .rank = 2,
                              .dims = dims,
                              .flags = TB_MEMORY_SHARED};
  TB_Tensor matrix, row;
  check(TB_NewTensorFromSpec(&spec, 0, &matrix));
  check(TB_TensorWrite(matrix, values, sizeof values));
  check(TB_Index(matrix, 0, 1, &row));
  send_tensor(socket, row);

  // Fences do not cross between processes. Here, the receiver's exit says that it is done.
  int status;
  expect(wait(&status) > 0 && status == 0, "the receiver failed");
  check(TB_TensorSetChanged(matrix, 1));
  const float* now = TB_TensorData(matrix);
  printf("%g %g %g %g %g %g\n", now[0], now[1], now[2], now[3], now[4], now[5]);  // 1 2 3 8 10 12
  expect(now[2] == 3 && now[3] == 8 && now[5] == 12, "the receiver's writes did not show");
  TB_Release(row);
  TB_Release(matrix);
}

int main(void) {
  int sockets[2];
  expect(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0, "cannot make a socket");
  const pid_t child = fork();
  expect(child >= 0, "cannot start a process");
  close(sockets[child == 0 ? 0 : 1]);
  if (child == 0) {
    run_receiver(sockets[1]);
  } else {
    run_sender(sockets[0]);
  }
  return TB_LiveHandleCount() == 0 ? 0 : 1;
}
