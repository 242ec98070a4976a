using System.Text.RegularExpressions;

namespace Slimheads;

/// <summary>Reads the print in a frame. Open it once, and share it between threads.</summary>
public sealed class Reader : IDisposable
{
    private readonly Network reader;
    private readonly Network? finder;
    private readonly ReaderOptions options;
    private readonly InputSpec spec;
    private readonly Search search;
    private readonly Pattern[] patterns;
    private readonly string? expected;
    private readonly int wanted; // Smaller print counts too until there are so many rows.

    /// <summary>With the reader that ships inside this library.</summary>
    public Reader(ReaderOptions options) : this(null, options)
    {
    }

    /// <param name="modelPath">An export folder, or an ONNX file of it. By default, the reader that ships.</param>
    public Reader(string? modelPath = null, ReaderOptions? options = null)
    {
        this.options = options = options == null ? new ReaderOptions() : options with { };
        var file = modelPath == null ? null : Network.FileOf(modelPath);
        reader = file == null ? Network.Shipped("model.onnx", options.Threads) : Network.Open(file, options.Threads);
        try
        {
            var model = reader.Describe();
            if (model.Input.Kind != "line") throw new SlimheadsException($"{file} is a classifier. Use Predictor.");
            var alphabet = model.Heads[0].Classes;
            spec = model.Input.WithBitDepth(options.BitDepth);
            spec = spec with { Direction = spec.Direction ?? (options.Upright ? 0 : null) };
            patterns = [.. options.Pattern.SelectMany(SplitLines).Select(line => new Pattern(line, alphabet))];
            expected = options.Expect == null ? null : Expected(options.Expect, alphabet);
            wanted = patterns.Length > 0 ? patterns.Length : expected is { Length: > 0 } ? CountLines() : spec.Rows;
            finder = OpenFinder(file);
            search = new Search(reader, new Finder(finder), spec, alphabet);
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    /// <param name="frame">A crop of one line, or a whole frame.</param>
    public Reading Read(Frame frame)
    {
        var (rows, doubt) = search.Read(frame.Shown(options.Roi, spec.BitDepth), wanted);
        if (rows.Count == 0) return new Reading("", "no_text", 0, [], "no_print");
        var fitted = UnderPatterns(rows);
        var texts = fitted ?? [.. rows.Select(row => row.Decoded)];
        var text = string.Join("\n", texts.Select(one => one.Text));
        var confidence = texts.Aggregate(doubt == null ? 1 : 0.5, (product, one) => product * one.Confidence);
        var characters = rows.SelectMany((row, number) => Characters(row, texts[number], number)).ToArray();
        if (patterns.Length > 0 && fitted == null)
            return new Reading(text, "no_match", confidence, characters, "pattern");
        if (expected != null && expected != text)
            return new Reading(text, "no_match", confidence, characters, "expected_text");
        var reason = doubt ?? (confidence >= options.MinConfidence ? null : "low_confidence");
        return new Reading(text, reason == null ? "ok" : "uncertain", confidence, characters, reason);
    }

    public void Dispose()
    {
        reader.Dispose();
        finder?.Dispose();
    }

    /// <summary>A model that was copied alone takes the shipped finder, unless its own was tuned.</summary>
    private Network OpenFinder(string? file)
    {
        var beside = file == null ? null : Path.Combine(Path.GetDirectoryName(file)!, "finder.onnx");
        if (File.Exists(beside)) return Network.Open(beside!, options.Threads);
        if (!spec.NeedsFinder) return Network.Shipped("finder.onnx", options.Threads);
        throw new SlimheadsException($"{file} reads whole frames, so it needs its export's finder.onnx beside it.");
    }

    /// <summary>Null unless every line fits its own.</summary>
    private Decoded[]? UnderPatterns(List<Row> rows)
    {
        if (rows.Count != patterns.Length) return null;
        var fitted = rows.Select((row, number) => row.Steps.Under(patterns[number])).OfType<Decoded>().ToArray();
        return fitted.Length == rows.Count ? fitted : null;
    }

    private IEnumerable<Character> Characters(Row row, Decoded decoded, int number)
    {
        var marks = Array.ConvertAll(decoded.Middles, middle => (int)Math.Round(spec.Step * middle));
        return row.Strip.Boxes(marks, options.Roi?.Left ?? 0, options.Roi?.Top ?? 0)
            .Select((box, at) => new Character(decoded.Characters[at], decoded.Confidences[at], box, number));
    }

    private int CountLines() => expected!.Split('\n').Length;

    /// <summary>As readings spell it.</summary>
    private static string Expected(IEnumerable<string> given, string[] alphabet)
    {
        var lines = given.SelectMany(SplitLines).Select(line => Regex.Replace(line.Normalize(), @"\s", ""));
        var text = string.Join("\n", lines.Where(line => line != ""));
        var characters = Regex.Matches(text, @"[\ud800-\udbff]?.").Cast<Match>().Select(match => match.Value);
        var lacking = string.Concat(characters.Except(alphabet));
        if (lacking == "") return text;
        throw new SlimheadsException($"The model has no character for {lacking} in the expected text.");
    }

    private static string[] SplitLines(string text) => Regex.Split(text.Trim('\r', '\n'), @"\r?\n|\\n");
}
