namespace Slimheads;

/// <summary>Classifies pictures or texts, and judges parts. Open it once, and share it between threads.</summary>
public sealed class Predictor : IDisposable
{
    private readonly Network network;
    private readonly Description model;
    private readonly InputSpec spec;
    private readonly PredictorOptions options;
    private readonly Tokens? tokens;
    private readonly Head[] questions; // What gets one answer: each independent head, or all exclusive ones as one.
    private readonly string[] outputs;

    /// <param name="modelPath">An export folder, or an ONNX file of it.</param>
    public Predictor(string modelPath, PredictorOptions? options = null)
    {
        this.options = options = options == null ? new PredictorOptions() : options with { };
        if (options.TopK < 1) throw new SlimheadsException($"TopK must be at least 1, not {options.TopK}.");
        network = Network.Open(Network.FileOf(modelPath), options.Threads);
        try
        {
            model = network.Describe();
            spec = model.Input.WithBitDepth(options.BitDepth);
            tokens = spec.Kind == "text" ? new Tokens(spec) : null;
            if (spec.Kind == "line") throw new SlimheadsException($"{modelPath} reads print. Use Reader.");
            if (options.HeatMaps && !model.Has("heat_map"))
                throw new SlimheadsException($"{modelPath} has no heat map.");
        }
        catch
        {
            network.Dispose();
            throw;
        }
        var name = model.Heads.Length == 1 ? model.Heads[0].Name : "label";
        var classes = model.Heads.SelectMany(head => head.Classes).ToArray();
        questions = model.Exclusive ? [new Head(name, "probabilities", classes)] : model.Heads;
        string[] further = ["reject_score", "unfamiliar_score", options.HeatMaps ? "heat_map" : ""];
        outputs = [.. questions.Select(head => head.Tensor), .. further.Where(model.Has)];
    }

    public Prediction Predict(Frame frame)
    {
        if (tokens != null) throw new SlimheadsException("The model classifies texts, not pictures.");
        var roi = spec.Roi is { } box ? new Box(box[0], box[1], box[2], box[3]) : (Box?)null;
        var shown = frame.Shown(roi, spec.BitDepth);
        if (spec.Channels == 1 && shown.IsColour) shown = Image.Grey(shown).Frame;
        var planes = Resize.To(shown, spec.Width, spec.Height).Planes(spec.Channels);
        return Interpret(network.Run(planes, [1, spec.Channels, spec.Height, spec.Width], outputs));
    }

    public Prediction Predict(string text)
    {
        if (tokens == null) throw new SlimheadsException("The model classifies pictures. Give it a Frame.");
        return Interpret(network.Run(tokens.Ids(text), [1, spec.Length], outputs));
    }

    public void Dispose() => network.Dispose();

    private Prediction Interpret(Dictionary<string, Tensor> tensors)
    {
        var answers = questions.ToDictionary(head => head.Name, head => AnswerOf(head, Probabilities(head, tensors)));
        var prediction = new Prediction(answers)
        {
            Tags = model.Tags.Length == 0 ? null : model.Tags.Where(tag => answers[tag].Label == "yes").ToArray(),
            HeatMap = options.HeatMaps ? Grid(tensors["heat_map"]) : null,
        };
        return model.Inspection is { } inspection ? Judged(prediction, tensors, inspection.Threshold) : prediction;
    }

    private double[] Probabilities(Head head, Dictionary<string, Tensor> tensors)
    {
        var values = Array.ConvertAll(tensors[head.Tensor].Values, value => (double)value);
        if (model.Exclusive) return values;
        var highest = values.Max();
        var odds = Array.ConvertAll(values, value => Math.Exp(value - highest));
        var sum = odds.Sum();
        return Array.ConvertAll(odds, value => value / sum);
    }

    private Answer AnswerOf(Head head, double[] probabilities)
    {
        var top = Ranked(head, probabilities).Take(options.TopK).ToArray();
        return new Answer(top[0].Confidence >= options.MinConfidence ? top[0].Label : null, top[0].Confidence, top);
    }

    /// <summary>Where a part is both a known defect and unfamiliar, the reason is the defect, which says more.</summary>
    private Prediction Judged(Prediction prediction, Dictionary<string, Tensor> tensors, double threshold)
    {
        var head = questions.First(one => one.Classes.Contains(model.GoodClass));
        var probabilities = Probabilities(head, tensors);
        var good = probabilities[Array.IndexOf(head.Classes, model.GoodClass)];
        var score = model.Has("reject_score") ? tensors["reject_score"].Values[0] : 1 - good;
        if (score < threshold) return prediction with { RejectScore = score, Verdict = "pass" };

        var isFamiliar = !model.Has("unfamiliar_score") || tensors["unfamiliar_score"].Values[0] < threshold;
        var isDefect = probabilities.Sum() - good >= (1 - good) / 2 && (1 - good >= threshold || isFamiliar);
        var defect = Ranked(head, probabilities).FirstOrDefault(one => one.Label != model.GoodClass)?.Label;
        return prediction with
        {
            RejectScore = score,
            Verdict = "reject",
            Reason = isDefect ? "defect" : "unfamiliar",
            Defect = isDefect ? defect : null,
        };
    }

    private static IEnumerable<Candidate> Ranked(Head head, double[] probabilities) => head.Classes
        .Select((label, at) => new Candidate(label, probabilities[at]))
        .OrderByDescending(candidate => candidate.Confidence);

    private static float[,] Grid(Tensor map)
    {
        var grid = new float[map.Shape[1], map.Shape[2]];
        Buffer.BlockCopy(map.Values, 0, grid, 0, map.Values.Length * sizeof(float));
        return grid;
    }
}
