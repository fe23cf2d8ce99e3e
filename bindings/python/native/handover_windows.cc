// Handing a shared storage to another process over a channel that carries only bytes.
//
// The sender keeps a handle open, and an event named after a secret. The receiver duplicates the
// handle out of the sender and sets the event, upon which the sender closes both. So the duplicate
// is of the right memory if the event is still unset after it was made.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <windows.h>

#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>

#include "storage.h"

namespace tensorbuf::python {
namespace {

using Owned = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;

struct Ticket {
  uint32_t secret[4];
  DWORD sender;
  int32_t descriptor;
  size_t offset;
  size_t size;

  std::string EventName() const {
    std::string name = "tensorbuf";
    for (const uint32_t part : secret) name += "-" + std::to_string(part);
    return name;
  }
};

struct Loan {
  Owned memory;
  Owned claimed;
  DWORD thread = GetCurrentThreadId();
  HANDLE wait = nullptr;
};

// Never destroyed, since the system's threads may use it until the process ends.
struct Lender {
  std::mutex mutex;
  std::list<Loan> loans;
  size_t claims = 0;
}& lender = *new Lender();

void CALLBACK EndLoan(void* ended, BOOLEAN /*timed_out*/) {
  const std::scoped_lock locked(lender.mutex);
  UnregisterWait(static_cast<Loan*>(ended)->wait);
  lender.loans.remove_if([&](const Loan& loan) { return &loan == ended; });
  ++lender.claims;
}

[[noreturn]] void FailSystem(DWORD error) {
  PyErr_SetFromWindowsErr(static_cast<int>(error));
  throw nb::python_error();
}

nb::bytes IssueTicket(const Handle& storage) {
  const auto [descriptor, offset, size] = ExportShared(storage);
  std::list<Loan> made(1);
  Loan& loan = made.front();
  loan.memory.reset(LongToHandle(descriptor));
  std::random_device random;
  const Ticket ticket{
      {random(), random(), random(), random()}, GetCurrentProcessId(), descriptor, offset, size};
  loan.claimed.reset(CreateEventA(nullptr, TRUE, FALSE, ticket.EventName().c_str()));
  if (!loan.claimed) FailSystem(GetLastError());
  nb::bytes bytes(&ticket, sizeof(ticket));
  const std::scoped_lock locked(lender.mutex);
  if (!RegisterWaitForSingleObject(&loan.wait, loan.claimed.get(), EndLoan, &loan, INFINITE,
                                   WT_EXECUTEONLYONCE)) {
    FailSystem(GetLastError());
  }
  lender.loans.splice(lender.loans.end(), made);
  return bytes;
}

// A process may have millions of handles, so it keeps each.
nb::object Claim(const nb::bytes& bytes, int64_t /*descriptor_budget*/) {
  Ticket ticket{};
  if (bytes.size() != sizeof(ticket)) throw nb::value_error("the ticket is damaged");
  std::memcpy(&ticket, bytes.data(), sizeof(ticket));
  const Owned claimed(
      OpenEventA(EVENT_MODIFY_STATE | SYNCHRONIZE, FALSE, ticket.EventName().c_str()));
  const Owned sender(claimed ? OpenProcess(PROCESS_DUP_HANDLE, FALSE, ticket.sender) : nullptr);
  HANDLE duplicate = nullptr;
  if (sender) {
    DuplicateHandle(sender.get(), LongToHandle(ticket.descriptor), GetCurrentProcess(), &duplicate,
                    0, FALSE, DUPLICATE_SAME_ACCESS);
  }
  const Owned memory(duplicate);
  if (!memory || WaitForSingleObject(claimed.get(), 0) != WAIT_TIMEOUT) {
    PyErr_SetString(PyExc_ConnectionError,
                    "the sender of this shared memory has ended, or the message was read before");
    throw nb::python_error();
  }
  SetEvent(claimed.get());
  return Make(TB_KIND_STORAGE, tb.ImportSharedStorage, HandleToLong(duplicate), ticket.offset,
              ticket.size, uint32_t{TB_SHARED_KEEP_DESCRIPTOR});
}

}  // namespace

void BindHandover(nb::module_& m) {
  m.def("issue_ticket", IssueTicket);
  m.def("claim", Claim);
  m.def("threads_with_tickets_out", [] {
    const std::scoped_lock locked(lender.mutex);
    std::set<DWORD> threads;
    for (const Loan& loan : lender.loans) threads.insert(loan.thread);
    return threads;
  });
  m.def("loan_counts", [] {
    const std::scoped_lock locked(lender.mutex);
    return std::pair(lender.loans.size(), lender.claims);
  });
}

}  // namespace tensorbuf::python
