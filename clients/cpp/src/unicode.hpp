// Texts as characters, not bytes.
#pragma once

#include <unicode/regex.h>

#include <memory>
#include <string>
#include <vector>

namespace slimheads {

using Text = icu::UnicodeString;

std::string utf8(const Text& text);
Text composed(const std::string& text);  // NFC.
Text folded(const std::string& text);    // NFKC, then lower case.

// Safe to share between threads. It throws Error for an expression that is not valid.
class Regex {
 public:
  explicit Regex(const Text& expression);
  bool matches(const Text& text) const;
  // The match that starts just there, and then its groups; or nothing.
  std::vector<Text> match_at(const Text& text, int index) const;
  std::vector<std::string> find_all(const Text& text, std::size_t most = SIZE_MAX) const;

 private:
  std::unique_ptr<icu::RegexMatcher> matcher(const Text& text) const;
  std::shared_ptr<const icu::RegexPattern> pattern_;
};

}  // namespace slimheads
