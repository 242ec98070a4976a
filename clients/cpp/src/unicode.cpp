#include "unicode.hpp"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>

#include "slimheads/slimheads.hpp"

namespace slimheads {
namespace {

Text normalised(const std::string& text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  const Text decoded = Text::fromUTF8(text);
  if (utf8(decoded) != text) throw Error("The text is not UTF-8.");
  UErrorCode status = U_ZERO_ERROR;
  return form(status)->normalize(decoded, status);
}

}  // namespace

std::string utf8(const Text& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

Text composed(const std::string& text) { return normalised(text, icu::Normalizer2::getNFCInstance); }

Text folded(const std::string& text) {
  return normalised(text, icu::Normalizer2::getNFKCInstance).toLower(icu::Locale::getRoot());
}

Regex::Regex(const Text& expression) {
  UErrorCode status = U_ZERO_ERROR;
  pattern_.reset(icu::RegexPattern::compile(expression, 0, status));
  if (U_FAILURE(status)) throw Error(utf8(expression) + " is not a regular expression.");
}

bool Regex::matches(const Text& text) const {
  UErrorCode status = U_ZERO_ERROR;
  return matcher(text)->matches(status);
}

std::vector<Text> Regex::match_at(const Text& text, int index) const {
  UErrorCode status = U_ZERO_ERROR;
  std::vector<Text> groups;
  if (const auto found = matcher(text); found->lookingAt(index, status)) {
    for (int number = 0; number <= found->groupCount(); ++number) groups.push_back(found->group(number, status));
  }
  return groups;
}

std::vector<std::string> Regex::find_all(const Text& text, std::size_t most) const {
  UErrorCode status = U_ZERO_ERROR;
  std::vector<std::string> all;
  for (const auto found = matcher(text); all.size() < most && found->find(status);) {
    all.push_back(utf8(found->group(status)));
  }
  return all;
}

std::unique_ptr<icu::RegexMatcher> Regex::matcher(const Text& text) const {
  UErrorCode status = U_ZERO_ERROR;
  return std::unique_ptr<icu::RegexMatcher>(pattern_->matcher(text, status));
}

}  // namespace slimheads
