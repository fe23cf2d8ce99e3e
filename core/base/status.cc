#include "core/base/status.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "core/base/lock.h"
#include "core/base/text.h"

namespace tb {
namespace {

constexpr std::array<std::string_view, 17> kCodeNames = {
    "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
    "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
    "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
    "DATA_LOSS", "UNAUTHENTICATED"};

constexpr int kCodeBits = 8;
constexpr int32_t kRingSize = 4096;
constexpr int32_t kTicketWithoutEntry = INT32_MAX >> kCodeBits;
// A multiple of the ring's size, so that starting again at 1 evicts no entry early.
constexpr int32_t kLastTicket = kTicketWithoutEntry / kRingSize * kRingSize;

static_assert(TB_STATUS_TIMED_OUT ==
              (kTicketWithoutEntry << kCodeBits | TB_CODE_DEADLINE_EXCEEDED));

struct Entry {
  TB_Status status;
  bool is_unread;
  char message[TB_MESSAGE_CAPACITY];
};

std::array<Entry, kRingSize> ring;
int32_t newest_ticket = 0;
// What left the ring unread. While many threads fail at once, the ring can go round between one
// thread's failure and its next turn on a CPU.
std::array<Entry, 1024> unread;
size_t next_unread = 0;

bool is_code(int32_t code) { return static_cast<uint32_t>(code) < kCodeNames.size(); }

Entry& entry_for(TB_Status status) {
  return ring[(static_cast<uint32_t>(status) >> kCodeBits) % kRingSize];
}

Entry* find_entry(TB_Status status) {
  if (status == 0) return nullptr;
  if (entry_for(status).status == status) return &entry_for(status);
  const std::span kept(unread.data(), std::min(next_unread, unread.size()));
  const auto found = std::ranges::find(kept, status, &Entry::status);
  return found == kept.end() ? nullptr : &*found;
}

}  // namespace

TB_Status new_status(int32_t code, std::initializer_list<std::string_view> message) noexcept {
  if (code == TB_CODE_OK) return 0;
  if (!is_code(code)) code = TB_CODE_UNKNOWN;
  if (message.size() == 0) return kTicketWithoutEntry << kCodeBits | code;

  const Locked locked(Lock::kStatuses);
  newest_ticket = newest_ticket % kLastTicket + 1;
  const TB_Status status = newest_ticket << kCodeBits | code;
  Entry& entry = entry_for(status);
  if (entry.is_unread) {
    Entry& kept = unread[next_unread++ % unread.size()];
    kept.status = entry.status;
    std::memcpy(kept.message, entry.message, std::strlen(entry.message) + 1);
  }
  entry.status = status;
  entry.is_unread = true;
  size_t length = 0;
  for (const std::string_view piece : message) {
    copy_text(piece, entry.message + length, sizeof entry.message - length);
    length += std::strlen(entry.message + length);
  }
  return status;
}

int32_t status_code(TB_Status status) noexcept {
  if (status == 0) return TB_CODE_OK;
  const int32_t code = status & ((1 << kCodeBits) - 1);
  return status > 0 && code != TB_CODE_OK && is_code(code) ? code : TB_CODE_UNKNOWN;
}

void copy_status_message(TB_Status status, char* out, size_t capacity) noexcept {
  const Locked locked(Lock::kStatuses);
  Entry* entry = find_entry(status);
  if (entry) entry->is_unread = false;
  copy_text(entry ? entry->message : kCodeNames[status_code(status)], out, capacity);
}

}  // namespace tb
