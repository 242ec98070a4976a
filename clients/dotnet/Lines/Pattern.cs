using System.Text.RegularExpressions;

namespace Slimheads;

/// <summary>A line's format, as positions with their characters and their successors.</summary>
internal sealed class Pattern
{
    public const int Start = 0; // The position before the first character.
    private const int MostPositions = 200, Deepest = 20;
    private static readonly Regex Atom =
        new(@"\G(?:\[\^?\]?(?:\\.|[^\]\\])*\]|\\[dwsDWS]|\\[^A-Za-z0-9]|[^\\()\[|*+?{])");
    private static readonly Regex Group = new(@"\G\((?:\?:|\?P<\w+>|(?!\?))");
    private static readonly Regex Repeat = new(@"\G(?:([?*+])|\{([0-9]{1,9})(,([0-9]{0,9}))?\})");
    private static readonly Regex Wildcard = new(@"^(?:\.|\[\^|.*\\[wDWS])");
    private readonly string text;
    private readonly string[] alphabet;
    private int at, readings;

    public Pattern(string text, string[] alphabet)
    {
        (this.text, this.alphabet) = (text, alphabet);
        Allowed = [new bool[1 + alphabet.Length]];
        Ends = Choice([Start], 0);
        if (at < text.Length) throw Unusable();
        if (Allowed.Count == 1) throw new SlimheadsException("A pattern is empty. Give one for each line of print.");
    }

    /// <summary>By position and the model's column.</summary>
    public List<bool[]> Allowed { get; }
    public List<HashSet<int>> Follows { get; } = [[]];
    public HashSet<int> Ends { get; }

    // Each of these takes the positions that may come before what it reads, and returns those at which that may end.

    private HashSet<int> Choice(HashSet<int> before, int depth)
    {
        var (ends, current) = (new HashSet<int>(), before);
        while (at < text.Length && text[at] != ')')
        {
            if (text[at] != '|')
            {
                current = Repeated(current, depth);
                continue;
            }
            ends.UnionWith(current);
            current = before;
            at++;
        }
        return [.. ends, .. current];
    }

    /// <summary>A repeated part is read again for each of its copies.</summary>
    private HashSet<int> Repeated(HashSet<int> before, int depth)
    {
        var (start, firstPosition) = (at, Allowed.Count);
        var current = Part(before, depth);
        if (Repeat.Match(text, at) is not { Success: true } repeat) return current;
        var (least, most) = Bounds(repeat);
        if (most < Math.Max(least, 1) || most > MostPositions) throw TooLong();
        HashSet<int> ends = least == 0 ? [.. before] : [];
        for (var copies = 1; copies < (most ?? least); copies++)
        {
            if (copies >= least) ends.UnionWith(current);
            (at, before, firstPosition) = (start, current, Allowed.Count);
            current = Part(current, depth);
        }
        if (most == null) // The last copy may follow itself.
        {
            var entries = before.SelectMany(one => Follows[one]).Where(after => after >= firstPosition).ToArray();
            foreach (var position in current) Follows[position].UnionWith(entries);
        }
        at = repeat.Index + repeat.Length;
        return [.. ends, .. current];
    }

    private HashSet<int> Part(HashSet<int> before, int depth)
    {
        if (Allowed.Count > MostPositions || ++readings > 20 * MostPositions || depth > Deepest) throw TooLong();
        if (Group.Match(text, at) is { Success: true } group)
        {
            at += group.Length;
            var ends = Choice(before, depth + 1);
            if (at == text.Length) throw Unusable();
            at++;
            return ends;
        }
        if (Atom.Match(text, at) is not { Success: true } atom) throw Unusable();
        at += atom.Length;
        // Readings have no spaces, and a pattern covers the whole line.
        if (atom.Value is " " or @"\ " or @"\s" or "^" or "$") return before;
        foreach (var position in before) Follows[position].Add(Allowed.Count);
        Allowed.Add(Columns(atom.Value));
        Follows.Add([]);
        return [Allowed.Count - 1];
    }

    /// <summary>A model that lacks a character which is asked for would read another in its place.</summary>
    private bool[] Columns(string atom)
    {
        Regex regex;
        try
        {
            // Python lets an underscore be escaped, and .NET does not.
            regex = new Regex($"^{Regex.Replace(atom, @"\\.", one => one.Value == @"\_" ? "_" : one.Value)}$");
        }
        catch (ArgumentException error)
        {
            throw new SlimheadsException($"The pattern {text} is not a regular expression.", error);
        }
        var candidates = Wildcard.IsMatch(atom) ? 0 : Math.Max('~', atom.Max()) - ' ';
        var named = Enumerable.Range('!', candidates).Select(code => $"{(char)code}").Where(one => regex.IsMatch(one));
        var lacking = string.Concat(named.Except(alphabet).Take(5));
        bool[] columns = [false, .. alphabet.Select(character => regex.IsMatch(character))];
        if (lacking == "" && columns.Contains(true)) return columns;
        throw new SlimheadsException($"The model has no character for {(lacking == "" ? atom : lacking)} in {text}.");
    }

    private static (int Least, int? Most) Bounds(Match repeat)
    {
        var (sign, first, last) = (repeat.Groups[1].Value, repeat.Groups[2].Value, repeat.Groups[4].Value);
        if (sign != "") return (sign == "+" ? 1 : 0, sign == "?" ? 1 : null);
        var least = int.Parse(first);
        return (least, !repeat.Groups[3].Success ? least : last == "" ? null : int.Parse(last));
    }

    private SlimheadsException Unusable() => new(
        $"The pattern {text} cannot be used from '{(at < text.Length ? text.Substring(at) : "its end")}' on. " +
        @"It may hold characters, ., \d, \w, [sets] and (groups) with |, each with ?, *, +, {n} or {n,m}.");

    private SlimheadsException TooLong() =>
        new($"In the pattern {text}, a range is reversed or passes {MostPositions} characters.");
}
