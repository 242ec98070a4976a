using System.Text;
using System.Text.RegularExpressions;

namespace Slimheads;

/// <summary>The token rule: NFKC, lower case, then every match of the model's regular expression.</summary>
internal sealed class Tokens
{
    private const int Unknown = 1;
    private const string Cased = @"[\p{Lu}\p{Ll}\p{Lt}]", Skipped = @"['’.:·^`\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}]*";
    private static readonly Regex FinalSigma = new($"(?<={Cased}{Skipped})Σ(?!{Skipped}{Cased})");
    private readonly Dictionary<string, int> ids = [];
    private readonly Regex pattern;
    private readonly int length;

    public Tokens(InputSpec spec)
    {
        if (spec.Encoder != null)
            throw new SlimheadsException(
                "This library cannot run a minilm model. Let it teach the default network with --unlabelled_path.");
        length = spec.Length;
        for (var id = 0; id < spec.Vocabulary.Length; id++) ids[spec.Vocabulary[id]] = id;
        // .NET matches UTF-16 units, so characters past U+FFFF are spelled as surrogate pairs.
        var units = spec.TokenPattern.Replace("\U00010000-\U0010ffff", @"\ud800-\udfff");
        pattern = new Regex(units.Replace("]+|", @"]+|[\ud800-\udbff].|"));
    }

    public int[] Ids(string text)
    {
        var row = new int[length];
        var token = pattern.Match(Lower(text.Normalize(NormalizationForm.FormKC)));
        for (var at = 0; at < length && token.Success; at++, token = token.NextMatch())
            row[at] = ids.TryGetValue(token.Value, out var id) ? id : Unknown;
        return row;
    }

    /// <summary>With Unicode's two special cases, which .NET leaves out.</summary>
    private static string Lower(string text) =>
        FinalSigma.Replace(text, "ς").Replace("İ", "i\u0307").ToLowerInvariant();
}
