#include "lines/pattern.hpp"

#include <cctype>

#include "model.hpp"
#include "unicode.hpp"

namespace slimheads {
namespace {

using Positions = std::set<int>;
constexpr int kMostPositions = 200, kDeepest = 20, kEndless = -1;

void add(Positions& to, const Positions& more) { to.insert(more.begin(), more.end()); }

std::pair<int, int> bounds(const std::vector<Text>& repeat) {
  const std::string sign = utf8(repeat[1]), least = utf8(repeat[2]), most = utf8(repeat[4]);
  if (!sign.empty()) return {sign == "+", sign == "?" ? 1 : kEndless};
  if (repeat[3].isEmpty()) return {std::stoi(least), std::stoi(least)};
  return {std::stoi(least), most.empty() ? kEndless : std::stoi(most)};
}

// ICU gives a meaning to signs that stand for themselves in Python.
Text translated(const Text& atom) {
  static const Regex member(uR"((?:\\.|.)(?:-(?:\\.|.))?)"), character(uR"(\\.|.)");
  const auto escaped = [](const std::string& one) {
    return one.size() == 1 && std::ispunct(static_cast<unsigned char>(one[0])) ? "\\" + one : one;
  };
  if (atom[0] != u'[') return atom == u"." ? atom : Text::fromUTF8(escaped(utf8(atom)));
  const int start = atom[1] == u'^' ? 2 : 1;
  std::string set = utf8(atom.tempSubString(0, start));
  for (const std::string& one : member.find_all(atom.tempSubStringBetween(start, atom.length() - 1))) {
    const Strings ends = character.find_all(Text::fromUTF8(one));
    set += escaped(ends.front()) + (ends.size() > 1 ? "-" + escaped(ends.back()) : "");
  }
  return Text::fromUTF8(set + "]");
}

// Each step takes the positions that may come before what it reads, and returns those at which that may end.
class Parser {
 public:
  Parser(const std::string& text, const Strings& alphabet) : text_(Text::fromUTF8(text)), alphabet_(alphabet) {}

  Pattern parse() {
    pattern_.allowed.emplace_back(1 + alphabet_.size(), false);
    pattern_.follows.emplace_back();
    pattern_.ends = choice({Pattern::kStart}, 0);
    if (at_ < text_.length()) throw unusable();
    if (size() == 1) throw Error("A pattern is empty. Give one for each line of print.");
    return pattern_;
  }

 private:
  Positions choice(const Positions& before, int depth) {
    Positions ends, current = before;
    while (at_ < text_.length() && text_[at_] != u')') {
      if (text_[at_] != u'|') {
        current = repeated(current, depth);
        continue;
      }
      add(ends, current);
      current = before;
      ++at_;
    }
    add(ends, current);
    return ends;
  }

  // A repeated part is read again for each of its copies.
  Positions repeated(Positions before, int depth) {
    static const Regex repeat(uR"(([?*+])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})");
    const int start = at_;
    int first_position = size();
    Positions current = part(before, depth);
    const std::vector<Text> found = take(repeat);
    if (found.empty()) return current;
    const int after = at_;
    const auto [least, most] = bounds(found);
    if (most != kEndless && (most < std::max(least, 1) || most > kMostPositions)) throw too_long();
    Positions ends = least == 0 ? before : Positions{};
    for (int copies = 1; copies < (most == kEndless ? least : most); ++copies) {
      if (copies >= least) add(ends, current);
      at_ = start;
      before = current;
      first_position = size();
      current = part(before, depth);
    }
    if (most == kEndless) loop_back(current, before, first_position);
    at_ = after;
    add(ends, current);
    return ends;
  }

  // Lets the last copy follow itself.
  void loop_back(const Positions& ends, const Positions& before, int first_position) {
    Positions entries;
    for (const int earlier : before) {
      entries.insert(pattern_.follows[earlier].lower_bound(first_position), pattern_.follows[earlier].end());
    }
    for (const int position : ends) add(pattern_.follows[position], entries);
  }

  Positions part(const Positions& before, int depth) {
    static const Regex group(uR"(\((?:\?:|\?P<\w+>|(?!\?)))"), group_end(uR"(\))");
    static const Regex atom(uR"(\[\^?\]?(?:\\.|[^\]\\])*\]|\\[dwsDWS]|\\[^A-Za-z0-9]|[^\\()\[|*+?\{])");
    if (size() > kMostPositions || ++readings_ > 20 * kMostPositions || depth > kDeepest) throw too_long();
    if (!take(group).empty()) {
      const Positions ends = choice(before, depth + 1);
      if (take(group_end).empty()) throw unusable();
      return ends;
    }
    const std::vector<Text> found = take(atom);
    if (found.empty()) throw unusable();
    // Readings have no spaces, and a pattern covers the whole line.
    if (contains(Strings{" ", "\\ ", "\\s", "^", "$"}, utf8(found[0]))) return before;
    for (const int position : before) pattern_.follows[position].insert(size());
    pattern_.allowed.push_back(columns(found[0]));
    pattern_.follows.emplace_back();
    return {size() - 1};
  }

  // A model that lacks a character which is asked for would read another in its place.
  std::vector<bool> columns(const Text& atom) const {
    static const Regex wildcard(uR"(\.|\[\^|.*\\[wDWS])");
    const Regex regex(translated(atom));
    const auto lacks = [&](const Text& what) {
      return Error("The model has no character for " + utf8(what) + " in " + utf8(text_) + ".");
    };
    UChar32 highest = U'~';
    for (int at = 0; at < atom.length(); ++at) highest = std::max(highest, atom.char32At(at));
    if (!wildcard.match_at(atom, 0).empty()) highest = 0;
    const std::set<std::string> known(alphabet_.begin(), alphabet_.end());
    for (UChar32 code = U'!'; code <= highest; ++code) {
      if (const Text named(code); regex.matches(named) && !known.count(utf8(named))) throw lacks(named);
    }
    std::vector<bool> allowed{false};
    for (const std::string& character : alphabet_) allowed.push_back(regex.matches(Text::fromUTF8(character)));
    if (!contains(allowed, true)) throw lacks(atom);
    return allowed;
  }

  std::vector<Text> take(const Regex& regex) {
    std::vector<Text> found = regex.match_at(text_, at_);
    if (!found.empty()) at_ += found[0].length();
    return found;
  }

  int size() const { return static_cast<int>(pattern_.allowed.size()); }

  Error unusable() const {
    const std::string rest = at_ < text_.length() ? utf8(text_.tempSubString(at_)) : "its end";
    return Error("The pattern " + utf8(text_) + " cannot be used from '" + rest + "' on. It may hold characters, " +
                 R"(., \d, \w, [sets] and (groups) with |, each with ?, *, +, {n} or {n,m}.)");
  }

  Error too_long() const {
    return Error("In the pattern " + utf8(text_) + ", a range is reversed or passes 200 characters.");
  }

  const Text text_;
  const Strings& alphabet_;
  Pattern pattern_;
  int at_ = 0, readings_ = 0;
};

}  // namespace

Pattern parse_pattern(const std::string& text, const Strings& alphabet) { return Parser(text, alphabet).parse(); }

}  // namespace slimheads
