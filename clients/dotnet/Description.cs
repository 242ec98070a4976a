using System.Text.Json;

namespace Slimheads;

/// <summary>What a model says about itself in model.json. The defaults are for keys that older models lack.</summary>
internal sealed record Description(InputSpec Input, Head[] Heads, bool Exclusive)
{
    private const int NewestFormat = 1;
    private static readonly JsonSerializerOptions Naming = new()
    {
        PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower,
    };

    public string[] Outputs { get; init; } = [];
    public string[] Tags { get; init; } = [];
    public string? GoodClass { get; init; }
    public Inspection? Inspection { get; init; }

    public static Description Parse(string json, string name)
    {
        // The version comes first, since a newer format may have other keys.
        var version = JsonSerializer.Deserialize<Versioned>(json, Naming)!.FormatVersion;
        if (version > NewestFormat)
            throw new SlimheadsException(
                $"{name} comes from a newer slimheads (format {version}). Upgrade this library.");
        return JsonSerializer.Deserialize<Description>(json, Naming)!;
    }

    /// <summary>Whether the model has this tensor, and not just a head of that name.</summary>
    public bool Has(string output) => Outputs.Contains(output) && Heads.All(head => head.Tensor != output);

    private sealed record Versioned(int FormatVersion);
}

internal sealed record Head(string Name, string Tensor, string[] Classes);

internal sealed record Inspection(double Threshold);

internal sealed record InputSpec(string Kind, int Height, int Width, int Channels, int? BitDepth, int[]? Roi)
{
    // For lines.
    public int Step { get; init; }
    public int MinWidth { get; init; }
    public int MaxWidth { get; init; }
    public double Stretch { get; init; } = 1;
    public double PrintHeight { get; init; } = 21;
    public int CropHeight { get; init; } = 128;
    public bool NeedsFinder { get; init; }
    public int Rows { get; init; } = 1;
    public double? Direction { get; init; }

    // For texts.
    public int Length { get; init; }
    public string TokenPattern { get; init; } = "";
    public string[] Vocabulary { get; init; } = [];
    public object? Encoder { get; init; }

    public int AllowedWidth(double width) => Math.Min(Math.Max((int)(width / Step + 0.5) * Step, MinWidth), MaxWidth);

    public InputSpec WithBitDepth(int? bitDepth) => bitDepth is null or 8 or 10 or 12 or 14 or 16
        ? this with { BitDepth = bitDepth ?? BitDepth }
        : throw new SlimheadsException($"BitDepth must be 8, 10, 12, 14 or 16, not {bitDepth}.");
}
