namespace Slimheads;

/// <param name="Box">In the frame.</param>
/// <param name="Line">Counted from the top, from 0.</param>
public sealed record Character(string Text, double Confidence, Box Box, int Line);

/// <param name="Text">No spaces; lines are joined by a newline.</param>
/// <param name="Status">"ok", "uncertain", "no_match" or "no_text".</param>
/// <param name="Confidence">The probability that all of the text is right.</param>
/// <param name="Reason">Why it is not ok.</param>
public sealed record Reading(
    string Text, string Status, double Confidence, IReadOnlyList<Character> Characters, string? Reason);

public sealed record ReaderOptions
{
    /// <summary>One regular expression for each line.</summary>
    public IReadOnlyList<string> Pattern { get; set; } = [];

    /// <summary>The text of each line. It is compared with the reading, and never steers it.</summary>
    public IReadOnlyList<string>? Expect { get; set; }

    /// <summary>The part of the frame to read.</summary>
    public Box? Roi { get; set; }

    /// <summary>Below this, a reading is not ok.</summary>
    public double MinConfidence { get; set; } = 0.9;

    /// <summary>The print is never upside down, so 0699 is not 6690.</summary>
    public bool Upright { get; set; }

    /// <summary>The bits in use in Mono16 frames, if not those of the training set.</summary>
    public int? BitDepth { get; set; }

    /// <summary>For each call; by default one a core.</summary>
    public int Threads { get; set; }
}
