namespace Slimheads;

/// <param name="Confidence">The probability of the whole text.</param>
/// <param name="Middles">By character, in steps from the line's left end.</param>
internal sealed record Decoded(string[] Characters, double Confidence, double[] Confidences, double[] Middles)
{
    public string Text { get; } = string.Concat(Characters);

    /// <summary>Decides between readings of the same print.</summary>
    public double Score { get; } = Confidences.Sum() + Confidence;

    /// <summary>Clearly, so that a line is not turned upside down for a slight gain.</summary>
    public bool Beats(Decoded other) => Score > other.Score + 1;
}

/// <summary>A line model's output: for each step, the probabilities of the blank and of each character.</summary>
internal sealed class Steps(float[] values, string[] alphabet)
{
    private const double Negligible = 1e-4;
    private const double Plausible = 0.02; // What is less likely than this fraction of its rival is not there.
    private static readonly string[][] LookAlikes = [["0", "O", "o"], ["1", "I", "l"]];
    private readonly int columns = alphabet.Length + 1;

    public int Count => values.Length / columns;

    private double this[int step, int column] => values[step * columns + column];

    public Decoded Freely()
    {
        var path = new int[Count];
        for (var step = 0; step < path.Length; step++)
        {
            var row = values.AsSpan(step * columns, columns);
            var best = 0;
            for (var column = 1; column < row.Length; column++) best = row[column] > row[best] ? column : best;
            path[step] = best;
        }
        return Spelled(path, (step, start) => this[step, path[start]]);
    }

    /// <summary>The likeliest text that fits; null if that takes inventing or passing over a clear character.</summary>
    public Decoded? Under(Pattern pattern)
    {
        var twins = LookAlikes
            .Select(group => group.Select(name => 1 + Array.IndexOf(alphabet, name)).Where(at => at > 0).ToArray())
            .ToArray();

        // Only where the model itself wavers between O and 0 does the allowed one get its twin's probability too.
        double Probability(int step, State state)
        {
            var group = Array.Find(twins, one => one.Contains(state.Column)) ?? [];
            var ruledOut = group.Where(twin => !pattern.Allowed[state.Position][twin]).Sum(twin => this[step, twin]);
            var own = this[step, state.Column];
            return own > Plausible * ruledOut ? own + ruledOut : own;
        }

        if (BestPath(pattern, Probability) is not { } states) return null;
        var path = Array.ConvertAll(states, state => state.Column);
        var decoded = Spelled(path, (step, start) => Probability(step, states[start]));
        return decoded.Text == "" || decoded.Confidence < Plausible * Freely().Confidence ? null : decoded;
    }

    /// <summary>Viterbi's search: for each state, the likeliest path that reaches it.</summary>
    private State[]? BestPath(Pattern pattern, Func<int, State, double> probability)
    {
        IEnumerable<Path> paths = [new Path(new State(Pattern.Start, 0), 1, null)];
        for (var step = 0; step < Count; step++)
        {
            var likely = Enumerable.Range(0, columns).Where(column => this[step, column] > Negligible).ToArray();
            var reached = new Dictionary<State, Path>();
            foreach (var path in paths.OrderBy(one => one.Chance)) // Likelier paths come later, and win.
            {
                foreach (var state in Moves(pattern, path.State, likely))
                    reached[state] = new Path(state, path.Chance * probability(step, state), path);
            }
            paths = reached.Values;
        }
        var best = paths.Where(one => pattern.Ends.Contains(one.State.Position)).OrderBy(one => one.Chance)
            .LastOrDefault();
        if (best == null) return null;
        var states = new State[Count];
        for (var step = Count - 1; step >= 0; step--, best = best.Before!) states[step] = best.State;
        return states;
    }

    private static IEnumerable<State> Moves(Pattern pattern, State latest, int[] likely)
    {
        foreach (var column in likely)
        {
            if (column == 0 || column == latest.Column)
            {
                yield return latest with { Column = column };
                continue;
            }
            foreach (var position in pattern.Follows[latest.Position].Where(to => pattern.Allowed[to][column]))
                yield return new State(position, column);
        }
    }

    /// <param name="own">At a step, the probability of the character that starts at another.</param>
    private Decoded Spelled(int[] path, Func<int, int, double> own)
    {
        var starts = Enumerable.Range(0, path.Length)
            .Where(step => path[step] != 0 && (step == 0 || path[step] != path[step - 1])).ToArray();
        var (confidences, middles) = (new double[starts.Length], new double[starts.Length]);
        for (var number = 0; number < starts.Length; number++)
        {
            var (start, end) = (starts[number], starts[number]);
            for (; end < path.Length && path[end] == path[start]; end++)
                confidences[number] = Math.Min(1, Math.Max(confidences[number], own(end, start)));
            middles[number] = (start + end) / 2.0;
        }
        var characters = Array.ConvertAll(starts, start => alphabet[path[start] - 1]);
        var confidence = TextProbability(characters, (step, number) => own(step, starts[number]));
        return new Decoded(characters, confidence, confidences, middles);
    }

    /// <summary>The sum over all the ways in which the characters can be spread over the steps.</summary>
    private double TextProbability(string[] characters, Func<int, int, double> own)
    {
        var count = characters.Length;
        if (count == 0) return 0;
        // After each step: the probability that so many characters are spelled, ending on the last or on a blank.
        var (ends, rests) = (new double[count + 1], new double[count + 1]);
        rests[0] = 1;
        for (var step = 0; step < Count; step++)
        {
            for (var done = count; done > 0; done--)
            {
                var repeats = done > 1 && characters[done - 1] == characters[done - 2]; // Then a blank must part them.
                var entering = rests[done - 1] + (repeats ? 0 : ends[done - 1]);
                rests[done] = (rests[done] + ends[done]) * this[step, 0];
                ends[done] = (ends[done] + entering) * own(step, done - 1);
            }
            rests[0] *= this[step, 0];
        }
        return Math.Min(1, ends[count] + rests[count]);
    }

    /// <summary>A position in the pattern, and the column of the latest step.</summary>
    private readonly record struct State(int Position, int Column);

    private sealed record Path(State State, double Chance, Path? Before);
}
