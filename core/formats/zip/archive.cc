#include "core/formats/zip/archive.h"

#include <zlib.h>

#include <algorithm>

#include "core/base/json.h"
#include "core/formats/common/byte_reader.h"

namespace tb::zip {
namespace {

constexpr std::string_view kHeaderSignature = "PK\3\4";
constexpr std::string_view kEntrySignature = "PK\1\2";
constexpr std::string_view kEndSignature = "PK\5\6";
constexpr std::string_view kZip64EndSignature = "PK\6\6";
constexpr std::string_view kZip64LocatorSignature = "PK\6\7";
constexpr size_t kEndBytes = 22;
constexpr size_t kZip64EndBytes = 56;
constexpr size_t kZip64LocatorBytes = 20;
constexpr uint16_t kZip64Field = 1;
constexpr uint16_t kUnicodeNameField = 0x7075;
constexpr uint16_t kZip64Version = 45;
constexpr uint16_t kEncrypted = 1, kUtf8Name = 1 << 11;

// The last end record that the archive holds whole, comment included.
size_t find_end(std::string_view archive, FileImage* image) {
  const size_t lowest = archive.size() - std::min(archive.size(), kEndBytes + UINT16_MAX);
  for (size_t end = archive.size(); end >= lowest + kEndBytes; --end) {
    const std::string_view record = fetched(image, archive.substr(end - kEndBytes, kEndBytes));
    if (record.starts_with(kEndSignature) &&
        ByteReader(record.substr(kEndBytes - 2)).number<uint16_t>() <= archive.size() - end) {
      return end - kEndBytes;
    }
  }
  fail_damaged("the zip archive is cut off or damaged: its ", archive.size(),
               " bytes do not end with its directory");
}

ByteReader record_at(ByteReader reader, uint64_t offset, std::string_view signature,
                     const char* name) {
  reader.skip(std::min<uint64_t>(offset, reader.rest().size()));
  if (reader.peek(signature.size()) != signature)
    fail_damaged(name, " is not where the zip archive says");
  reader.skip(signature.size());
  return reader;
}

// The zip64 field holds, in this order, the numbers that their own fields are too small for.
void read_zip64_numbers(ByteReader field, Member& member) {
  for (uint64_t* number : {&member.size, &member.compressed_size, &member.header_offset}) {
    if (*number == UINT32_MAX && field.rest().size() >= 8) *number = field.number<uint64_t>();
  }
}

// A version, the checksum of the plain name that it stands for, and the name.
void read_unicode_name(ByteReader field, Member& member) {
  const uLong crc =
      crc32_z(0, reinterpret_cast<const Bytef*>(member.name.data()), member.name.size());
  if (field.rest().size() > 5 && field.number<uint8_t>() == 1 && field.number<uint32_t>() == crc) {
    member.unicode_name = field.rest();
  }
}

void read_extra_fields(std::string_view extra_fields, Member& member) {
  for (ByteReader fields(extra_fields); fields.rest().size() >= 4;) {
    const auto id = fields.number<uint16_t>();
    const size_t length = fields.number<uint16_t>();
    const ByteReader field(fields.take(std::min(length, fields.rest().size())));
    if (id == kZip64Field) read_zip64_numbers(field, member);
    if (id == kUnicodeNameField) read_unicode_name(field, member);
  }
}

Member read_entry(ByteReader& reader) {
  Member member;
  reader.take(8);  // the signature, versions
  const auto flags = reader.number<uint16_t>();
  member.is_encrypted = (flags & kEncrypted) != 0;
  member.has_utf8_name = (flags & kUtf8Name) != 0;
  member.method = reader.number<uint16_t>();
  reader.take(4);  // the time
  member.crc = reader.number<uint32_t>();
  member.compressed_size = reader.number<uint32_t>();
  member.size = reader.number<uint32_t>();
  const auto name_length = reader.number<uint16_t>();
  const auto extra_length = reader.number<uint16_t>();
  const auto comment_length = reader.number<uint16_t>();
  reader.take(8);  // the disk, attributes
  member.header_offset = reader.number<uint32_t>();
  member.name = reader.take(name_length);
  read_extra_fields(reader.take(extra_length), member);
  reader.take(comment_length);
  return member;
}

// Each number takes the width of its type.
template <class... Numbers>
std::string pack(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

std::string extra_field(uint16_t id, const std::string& body) {
  return pack(id, static_cast<uint16_t>(body.size())) + body;
}

// What a header and an entry have in common. The sizes are always in the zip64 field.
std::string shared_fields(const Member& member, size_t extra_length) {
  constexpr uint32_t kStartOf1980 = (1 << 5 | 1) << 16;
  return pack(kZip64Version, kUtf8Name, member.method, kStartOf1980, member.crc, UINT32_MAX,
              UINT32_MAX, static_cast<uint16_t>(member.name.size()),
              static_cast<uint16_t>(extra_length));
}

}  // namespace

std::string utf8_name(const Member& member) {
  if (!member.unicode_name.empty()) return std::string(member.unicode_name);
  if (member.has_utf8_name) return std::string(member.name);
  constexpr std::u16string_view kUpperHalf =
      u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒ"
      u"áíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
      u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
      u"αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00A0";
  static_assert(kUpperHalf.size() == 128);
  std::string name;
  JsonOutput output{name};
  for (const unsigned char byte : member.name) {
    rapidjson::UTF8<>::Encode(output, byte < 128 ? byte : kUpperHalf[byte - 128]);
  }
  return name;
}

Directory::Directory(std::string_view archive, FileImage* image)
    : archive_(archive), file_start_(archive.data()), image_(image) {
  const size_t end = find_end(archive, image);
  const std::string_view locator =
      fetched(image, archive.substr(end - std::min(end, kZip64LocatorBytes), kZip64LocatorBytes));
  has_comment_ = ByteReader(archive.substr(end + kEndBytes - 2)).number<uint16_t>() > 0;
  uint64_t limit = end;
  uint64_t size = 0;
  if (end >= kZip64LocatorBytes && locator.starts_with(kZip64LocatorSignature)) {
    limit = end - kZip64LocatorBytes - kZip64EndBytes;
    ByteReader record =
        record_at(ByteReader(archive, image), limit, kZip64EndSignature, "the zip64 end record");
    record.take(28);  // its size, versions, disks, this disk's count
    claimed_count_ = record.number<uint64_t>();
    size = record.number<uint64_t>();
    offset_ = record.number<uint64_t>();
  } else {
    ByteReader record(archive.substr(end + 10));
    claimed_count_ = record.number<uint16_t>();
    size = record.number<uint32_t>();
    offset_ = record.number<uint32_t>();
  }
  if (size > limit || offset_ > limit - size) {
    fail_damaged("the zip directory is not where the archive says");
  }
  // Offsets count from the archive's own start, and other bytes may precede that.
  archive_.remove_prefix(limit - size - offset_);
  constexpr uint64_t kMostAtOnce = 1 << 20;
  fetched(image, archive_.substr(offset_, std::min(size, kMostAtOnce)));
}

void Directory::for_each_member(const std::function<void(const Member&)>& visit) const {
  ByteReader reader(archive_, image_);
  reader.skip(offset_);
  uint64_t count = 0;
  for (uint64_t unclaimed = archive_.size(); reader.peek(4) == kEntrySignature; ++count) {
    const Member member = read_entry(reader);
    // Members that share their bytes would let a small file cost any amount of work.
    if (__builtin_sub_overflow(unclaimed, member.compressed_size, &unclaimed)) {
      fail_damaged("the zip's members claim more than its ", archive_.size(), " bytes");
    }
    visit(member);
  }
  if (count < claimed_count_) fail_damaged("the zip directory is damaged at entry ", count);
}

std::string_view Directory::stored_bytes(const Member& member) const {
  ByteReader reader = record_at(ByteReader(archive_, image_), member.header_offset,
                                kHeaderSignature, "its zip header");
  reader.take(22);  // what the entry also has
  const auto name_length = reader.number<uint16_t>();
  const auto extra_length = reader.number<uint16_t>();
  if (reader.take(name_length) != member.name) fail_damaged("its zip header has another name");
  reader.skip(extra_length);
  return reader.skip(member.compressed_size);
}

Contents Directory::contents_of(const Member& member, bool is_lazy) const {
  if (member.is_encrypted) fail(TB_CODE_UNIMPLEMENTED, "it is encrypted");
  const bool is_deflated = member.method == kDeflated;
  if (!is_deflated && member.method != kStored) {
    fail(TB_CODE_UNIMPLEMENTED, "it is compressed by zip method ", member.method, ", not deflate");
  }
  ByteReader roughly(archive_);
  if (is_lazy) roughly.skip(member.header_offset);
  const std::string_view stored =
      is_lazy ? roughly.skip(member.compressed_size) : stored_bytes(member);
  constexpr uint64_t kMaxDeflateRatio = 1032;
  if (is_deflated ? member.size / kMaxDeflateRatio > stored.size() : member.size != stored.size()) {
    fail_damaged("its ", stored.size(), " bytes cannot hold the ", member.size,
                 " that the archive claims");
  }
  return {stored.data() - file_start_,
          std::ssize(stored),
          static_cast<int64_t>(member.size),
          0,
          member.crc,
          is_deflated,
          !is_lazy};
}

std::string member_header(const Member& member) {
  constexpr size_t kFixedBytes = 30;
  constexpr uint16_t kAlignmentField = 0xD935;  // Android's; other readers skip it
  constexpr uint16_t kAlignment = 64;
  std::string extra = extra_field(kZip64Field, pack(member.size, member.compressed_size));
  const uint64_t end = member.header_offset + kFixedBytes + member.name.size() + extra.size() + 6;
  extra += extra_field(kAlignmentField, pack(kAlignment) + std::string(-end % kAlignment, '\0'));
  return concat(kHeaderSignature, shared_fields(member, extra.size()), member.name, extra);
}

std::string directory_entry(const Member& member) {
  constexpr uint16_t kMadeOnUnix = 3 << 8 | kZip64Version;
  constexpr uint32_t kPlainFile = uint32_t{0100644} << 16;
  constexpr uint16_t kNone = 0;  // for the comment, the disk and the internal attributes
  const std::string extra =
      extra_field(kZip64Field, pack(member.size, member.compressed_size, member.header_offset));
  return concat(kEntrySignature, pack(kMadeOnUnix), shared_fields(member, extra.size()),
                pack(kNone, kNone, kNone, kPlainFile, UINT32_MAX), member.name, extra);
}

std::string directory_end(uint64_t count, uint64_t offset, uint64_t size) {
  constexpr uint32_t kDisk = 0;
  std::string records;
  if (count >= UINT16_MAX || offset + size >= UINT32_MAX) {
    constexpr uint64_t kRemainingBytes = kZip64EndBytes - 12;
    records = concat(kZip64EndSignature,
                     pack(kRemainingBytes, kZip64Version, kZip64Version, kDisk, kDisk, count, count,
                          size, offset),
                     kZip64LocatorSignature, pack(kDisk, offset + size, kDisk + 1));
  }
  const auto short_count = static_cast<uint16_t>(std::min<uint64_t>(count, UINT16_MAX));
  const auto narrow = [](uint64_t number) {
    return static_cast<uint32_t>(std::min<uint64_t>(number, UINT32_MAX));
  };
  return concat(records, kEndSignature,
                pack(kDisk, short_count, short_count, narrow(size), narrow(offset), uint16_t{0}));
}

}  // namespace tb::zip
