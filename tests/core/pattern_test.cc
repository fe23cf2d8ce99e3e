// Shell patterns, held against the C library's.
#include "core/base/pattern.h"

#include <gtest/gtest.h>
#ifdef __GLIBC__
#include <fnmatch.h>
#endif

#include <random>
#include <string>
#include <vector>

namespace tb {
namespace {

TEST(Patterns, TakeWholeCharactersOfUtf8) {
  EXPECT_TRUE(matches_pattern("é.w", "?.w"));
  EXPECT_FALSE(matches_pattern("é.w", "??.w"));
  EXPECT_TRUE(matches_pattern("β", "[α-γ]"));
  EXPECT_FALSE(matches_pattern("δ", "[α-γ]"));
}

TEST(Patterns, DoNotMultiplyTheirStars) {
  std::string stars;
  for (int i = 0; i < 100; ++i) stars += "*a";
  EXPECT_FALSE(matches_pattern(std::string(5000, 'a'), stars + "b"));
}

#ifdef __GLIBC__
TEST(Patterns, MatchAsFnmatchDoes) {
  std::mt19937 random(1);
  const auto text_of = [&](const std::vector<std::string>& parts) {
    std::string text;
    for (size_t count = random() % 5; count > 0; --count) text += parts[random() % parts.size()];
    return text;
  };
  const std::vector<std::string> in_names = {"a", "b", "c", "7", "Z", ".",
                                             "]", "-", "*", " ", "\t"};
  const std::vector<std::string> in_patterns = {"a",
                                                "b",
                                                ".",
                                                "*",
                                                "*",
                                                "?",
                                                "]",
                                                "-",
                                                "\\*",
                                                "\\a",
                                                "[ab]",
                                                "[!a]",
                                                "[^b-c]",
                                                "[]a]",
                                                "[a-]",
                                                "[!]]",
                                                "[\\]]",
                                                "[c-a]",
                                                "[[:digit:]a]",
                                                "[![:upper:]]",
                                                "[[:punct:]]",
                                                "[[:space:]]",
                                                "[[:alpha:]]",
                                                "[[:alnum:]]",
                                                "[[:lower:]]",
                                                "[[:xdigit:]]",
                                                "[[:blank:]]",
                                                "[[:cntrl:]]",
                                                "[[:graph:]]",
                                                "[[:print:]]"};
  int matched = 0;
  for (int round = 0; round < 50'000; ++round) {
    const std::string end = round % 50 == 0 ? "[a" : "";
    const std::string name = text_of(in_names) + end, pattern = text_of(in_patterns) + end;
    const bool expected = fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    ASSERT_EQ(matches_pattern(name, pattern), expected) << name << " against " << pattern;
    matched += expected ? 1 : 0;
  }
  EXPECT_GT(matched, 2000);
}
#endif

}  // namespace
}  // namespace tb
