#include "core/base/status.h"

#include <array>
#include <cstring>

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
  char message[TB_MESSAGE_CAPACITY];
};

std::array<Entry, kRingSize> ring;
int32_t newest_ticket = 0;

bool is_code(int32_t code) { return static_cast<uint32_t>(code) < kCodeNames.size(); }

Entry& entry_for(TB_Status status) {
  return ring[(static_cast<uint32_t>(status) >> kCodeBits) % kRingSize];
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
  entry.status = status;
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
  const Entry& entry = entry_for(status);
  const bool is_kept = status != 0 && entry.status == status;
  copy_text(is_kept ? entry.message : kCodeNames[status_code(status)], out, capacity);
}

}  // namespace tb
