namespace Slimheads;

public sealed record Candidate(string Label, double Confidence);

/// <param name="Label">Null where the model declines.</param>
/// <param name="Top">The likeliest classes, best first.</param>
public sealed record Answer(string? Label, double Confidence, IReadOnlyList<Candidate> Top);

/// <param name="Answers">By name: one for each independent head, or a single one.</param>
public sealed record Prediction(IReadOnlyDictionary<string, Answer> Answers)
{
    public string? Label => Only.Label;
    public double Confidence => Only.Confidence;
    public IReadOnlyList<Candidate> Top => Only.Top;

    /// <summary>Those that apply, for a model that was trained on tags.</summary>
    public IReadOnlyList<string>? Tags { get; init; }

    /// <summary>"pass" or "reject", for a model with a good class.</summary>
    public string? Verdict { get; init; }
    public double? RejectScore { get; init; }

    /// <summary>For a rejected part: "defect" or "unfamiliar".</summary>
    public string? Reason { get; init; }

    /// <summary>The likeliest class but the good one, where the reason is "defect".</summary>
    public string? Defect { get; init; }

    /// <summary>By row and column, if it was asked for. Stretch it over the picture, or over its region.</summary>
    public float[,]? HeatMap { get; init; }

    public override string ToString() =>
        Verdict ?? string.Join(", ", Answers.Select(answer => $"{answer.Key}: {answer.Value.Label}"));

    private Answer Only => Answers.Count == 1
        ? Answers.Values.First()
        : throw new SlimheadsException($"The heads are independent. Use Answers: {string.Join(", ", Answers.Keys)}.");
}

public sealed record PredictorOptions
{
    /// <summary>How many classes each answer lists.</summary>
    public int TopK { get; set; } = 1;

    /// <summary>Below this, an answer's label is null. It has no effect on a verdict.</summary>
    public double MinConfidence { get; set; }
    public bool HeatMaps { get; set; }

    /// <summary>The bits in use in Mono16 frames, if not those of the training set.</summary>
    public int? BitDepth { get; set; }

    /// <summary>For each call; by default one a core.</summary>
    public int Threads { get; set; }
}
