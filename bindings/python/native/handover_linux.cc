// Handing a shared storage to another process over a channel that carries only bytes.
//
// The sender keeps a descriptor open and sends a secret ticket. The receiver trades that for the
// descriptor in one exchange with a thread of the sender's, which never needs the GIL. The secret
// stands in for the handshakes of multiprocessing's own DupFd, and the socket is no file, so a
// process that is killed leaves nothing behind.
#include <fcntl.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "storage.h"

namespace tensorbuf::python {
namespace {

using Secret = std::array<uint64_t, 2>;
// A memfd's inode, and whether its descriptor is read-only.
using MemoryId = std::pair<ino_t, bool>;

struct Ticket {
  Secret server;
  Secret secret;
  ino_t inode;
  size_t offset;
  size_t size;
};

// Throws OSError for a system call's negative result.
template <typename Result>
Result CheckSystem(Result result) {
  if (result >= 0) return result;
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  ino_t Inode() const {
    struct stat file{};
    CheckSystem(fstat(number_, &file));
    return file.st_ino;
  }

 private:
  int number_;
};

Secret NewSecret() {
  Secret secret{};
  CheckSystem(getrandom(secret.data(), sizeof(secret), 0));
  return secret;
}

// In the abstract namespace, since the path starts with a NUL.
sockaddr_un AddressOf(const Secret& server) {
  sockaddr_un address{AF_UNIX, "\0tensorbuf"};
  std::memcpy(&address.sun_path[sizeof("tensorbuf")], server.data(), sizeof(server));
  return address;
}

// A secret and one descriptor, as sendmsg and recvmsg take them.
struct Message {
  Message() = default;
  Message(const Message&) = delete;

  ssize_t Send(int line, int descriptor, int flags) {
    const cmsghdr kind{rights.size(), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(rights.data(), &kind, sizeof(kind));
    std::memcpy(&rights[CMSG_LEN(0)], &descriptor, sizeof(int));
    return sendmsg(line, &header, flags | MSG_NOSIGNAL);
  }

  ssize_t Receive(int line, Descriptor& descriptor) {
    const ssize_t size = recvmsg(line, &header, MSG_CMSG_CLOEXEC);
    if (size >= 0 && header.msg_controllen == rights.size()) {
      int number = -1;
      std::memcpy(&number, &rights[CMSG_LEN(0)], sizeof(int));
      descriptor = Descriptor(number);
    }
    return size;
  }

  Secret secret{};
  iovec data{secret.data(), sizeof(secret)};
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> rights{};
  msghdr header{nullptr, 0, &data, 1, rights.data(), rights.size(), 0};
};

// The descriptors that this process holds for receivers, one for each memory however many tickets.
class Lender {
 public:
  // Never destroyed, since its thread runs until the process ends.
  static Lender& Get() {
    static Lender& lender = *new Lender();
    return lender;
  }

  Ticket Lend(Descriptor memory, bool readonly, size_t offset, size_t size) {
    StartOnce();
    const Ticket ticket{name_, NewSecret(), memory.Inode(), offset, size};
    const std::scoped_lock locked(mutex_);
    const auto loan =
        loans_.try_emplace({ticket.inode, readonly}, Loan{std::move(memory), 0}).first;
    unclaimed_.emplace(ticket.secret, Claimable{loan, static_cast<pid_t>(syscall(SYS_gettid))});
    ++loan->second.tickets;
    return ticket;
  }

  // The threads that issued the tickets that are still out.
  std::set<pid_t> WaitingThreads() {
    const std::scoped_lock locked(mutex_);
    std::set<pid_t> threads;
    for (const auto& [secret, claimable] : unclaimed_) threads.insert(claimable.thread);
    return threads;
  }

  // The descriptors held, and the tickets claimed so far.
  std::pair<size_t, size_t> Counts() {
    const std::scoped_lock locked(mutex_);
    return {loans_.size(), claims_};
  }

 private:
  struct Loan {
    Descriptor memory;
    size_t tickets;
  };

  struct Claimable {
    std::map<MemoryId, Loan>::iterator loan;
    pid_t thread;
  };

  Lender() {
    pthread_atfork([] { Get().mutex_.lock(); }, [] { Get().mutex_.unlock(); },
                   [] { Get().ForgetInChild(); });
  }

  void ForgetInChild() {
    unclaimed_.clear();
    loans_.clear();
    server_ = Descriptor();
    mutex_.unlock();
  }

  void StartOnce() {
    const nb::ft_lock_guard locked(starting_);
    if (server_.number() >= 0) return;
    Descriptor server(CheckSystem(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
    name_ = NewSecret();
    const sockaddr_un address = AddressOf(name_);
    CheckSystem(
        bind(server.number(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)));
    std::thread(&Lender::Serve, this, server.number()).detach();
    server_ = std::move(server);
  }

  void Serve(int server) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (true) {
      Message request;
      Descriptor reply;
      if (request.Receive(server, reply) < 0 && errno != EINTR) return;
      if (reply.number() >= 0) Answer(request.secret, reply);
    }
  }

  // A receiver that has died or stopped must not hold up the others.
  void Answer(const Secret& secret, const Descriptor& reply) {
    const std::scoped_lock locked(mutex_);
    const auto claimed = unclaimed_.extract(secret);
    if (claimed.empty()) return;
    Loan& loan = claimed.mapped().loan->second;
    Message().Send(reply.number(), loan.memory.number(), MSG_DONTWAIT);
    if (--loan.tickets == 0) loans_.erase(claimed.mapped().loan);
    ++claims_;
  }

  // Stands in for the GIL. Python forks only when no thread is inside such a stretch of C.
  nb::ft_mutex starting_;
  Secret name_{};
  Descriptor server_;
  std::mutex mutex_;
  std::map<MemoryId, Loan> loans_;
  std::map<Secret, Claimable> unclaimed_;
  size_t claims_ = 0;
};

nb::bytes IssueTicket(const Handle& storage) {
  const bool readonly = (InfoOf(storage).flags & TB_MEMORY_READ_ONLY) != 0;
  const auto [descriptor, offset, size] = ExportShared(storage);
  const Ticket ticket = Lender::Get().Lend(Descriptor(descriptor), readonly, offset, size);
  return nb::bytes(&ticket, sizeof(ticket));
}

// Runs a system call that may block. If the other side has gone, the result is 0.
template <typename Call>
ssize_t Blocking(const Call& call) {
  while (true) {
    const auto [result, error] = WithoutGil([&] {
      const ssize_t size = call();
      return std::pair(size, size < 0 ? errno : 0);
    });
    if (error == ECONNREFUSED || error == ECONNRESET) return 0;
    errno = error;
    if (error != EINTR) return CheckSystem(result);
    RunSignalHandlers();
  }
}

// The request carries its own line for the answer, which closes if the sender dies.
Descriptor Request(const Ticket& ticket) {
  const Descriptor line(CheckSystem(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
  std::array<int, 2> ends{};
  CheckSystem(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  sockaddr_un address = AddressOf(ticket.server);
  Message request;
  request.secret = ticket.secret;
  request.header.msg_name = &address;
  request.header.msg_namelen = sizeof(address);
  Blocking([&] { return request.Send(line.number(), theirs.number(), 0); });
  return ours;
}

// Keeps a descriptor only if one below `descriptor_budget` is free.
nb::object Claim(const nb::bytes& bytes, int64_t descriptor_budget) {
  Ticket ticket{};
  if (bytes.size() != sizeof(ticket)) throw nb::value_error("the ticket is damaged");
  std::memcpy(&ticket, bytes.data(), sizeof(ticket));
  const Descriptor reply = Request(ticket);
  Descriptor memory;
  Blocking([&] { return Message().Receive(reply.number(), memory); });
  // Any program may take the address once the sender has gone.
  if (memory.number() < 0 || memory.Inode() != ticket.inode) {
    PyErr_SetString(PyExc_ConnectionError,
                    "the sender of this shared memory has ended or is out of descriptors, or the "
                    "message was read before");
    throw nb::python_error();
  }
  const int lowest_free = Descriptor(fcntl(memory.number(), F_DUPFD_CLOEXEC, 0)).number();
  const bool keep = lowest_free >= 0 && lowest_free < descriptor_budget;
  return Make(TB_KIND_STORAGE, tb.ImportSharedStorage, memory.number(), ticket.offset, ticket.size,
              keep ? uint32_t{TB_SHARED_KEEP_DESCRIPTOR} : 0);
}

}  // namespace

void BindHandover(nb::module_& m) {
  m.def("issue_ticket", IssueTicket);
  m.def("claim", Claim);
  m.def("threads_with_tickets_out", [] { return Lender::Get().WaitingThreads(); });
  m.def("loan_counts", [] { return Lender::Get().Counts(); });
}

}  // namespace tensorbuf::python
