// From a camera frame to its string, as slimheads' Reader does it. Every constant comes from model.json.
// `reader` and `finder` run the two networks on a grey picture, in any runtime, and return the whole output.

using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using static System.Math;

record Grey(byte[] Pixels, int Width, int Height)
{
    public int this[int x, int y] => Pixels[Clamp(y, 0, Height - 1) * Width + Clamp(x, 0, Width - 1)];
    public static Grey Of(int width, int height, Func<int, int, int> pixel) =>
        new([.. Enumerable.Range(0, width * height).Select(at => (byte)pixel(at % width, at / width))], width, height);
}

// The box of a line's capitals about its middle, turned clockwise in radians.
record Line(double X, double Y, double Length, double Height, double Angle)
{
    public Line Moved(double along, double below) => this with { X = X + along * Cos(Angle) - below * Sin(Angle), Y = Y + along * Sin(Angle) + below * Cos(Angle) };
    public (double Along, double Below) Offset(Line to) => ((to.X - X) * Cos(Angle) + (to.Y - Y) * Sin(Angle), (to.Y - Y) * Cos(Angle) - (to.X - X) * Sin(Angle));
    public Line Spanning(double start, double end, double below = 0) => Moved((start + end) / 2, below) with { Length = end - start };
    public Line Scaled(double by) => new(X * by, Y * by, Length * by, Height * by, Angle);
    public Line Turned() => this with { Angle = Angle + PI };
}

record Reading(string Text, string Status, double Confidence, Line[] Boxes);

class FrameReader(JsonNode model, Func<Grey, float[]> reader, Func<Grey, float[]> finder)
{
    // Evidence counts the sure characters. Peaks are the steps at which they are surest.
    record Read(Line Line, float[][] Steps, int[] Columns, double[] Middles, float[][] Peaks, double Evidence, double Confidence, double PrintProbability = 1)
    {
        public double Score => Evidence + Confidence;
    }

    readonly string[] alphabet = [.. model["alphabet"].AsArray().Select(name => (string)name)];
    double Rule(string name) => (double)model["finder"][name];
    double Spec(string name) => (double)model["input"][name];
    int StripWidth(double wanted) => (int)Clamp(Floor(wanted / Spec("step") + 0.5) * Spec("step"), Spec("min_width"), Spec("max_width"));
    string Spell(params IEnumerable<int> columns) => string.Concat(columns.Select(column => alphabet[column - 1]));

    // `patterns` has one for each line.
    public Reading ReadFrame(Picture frame, string[] patterns, double minConfidence = 0.9)
    {
        var found = MainLines(frame, Max(patterns.Length, 1));
        if (found.Count == 0) return new("", "no_text", 0, []);
        var lines = found.OrderBy(one => found[0].Line.Offset(one.Line).Below).ToArray();
        Read[] fitted = patterns.Length == lines.Length ? [.. patterns.Zip(lines, Under)] : [null];
        var texts = fitted.Contains(null) ? lines : fitted;
        var confidence = texts.Aggregate(lines[0].PrintProbability, (product, one) => product * one.Confidence);
        var status = patterns.Length > 0 && texts != fitted ? "no_match" : confidence >= minConfidence ? "ok" : "uncertain";
        return new(string.Join('\n', texts.Select(one => Spell(one.Columns))), status, confidence, [.. lines.Select(one => one.Line)]);
    }

    List<Read> MainLines(Picture frame, int wanted)
    {
        Grey Resized(int width, int height) => new(Inputs.Resize(frame, new JsonObject { ["width"] = width, ["height"] = height, ["channels"] = 1 }), width, height);
        var needsFinder = (bool)model["input"]["needs_finder"];
        var whole = needsFinder || wanted > 1 ? null : ReadStrip(new(frame.Width / 2.0, frame.Height / 2.0, frame.Width, frame.Height, 0),
            stretch => Resized(StripWidth(frame.Width * stretch * Spec("height") / frame.Height), (int)Spec("height")));
        if (!(whole?.Evidence >= Rule("firm_evidence") || (frame.Height <= Spec("crop_height") && whole?.Evidence > 0))) whole = null;
        if (whole?.Confidence >= Rule("sure")) return [whole];
        var chosen = Search(Resized(frame.Width, frame.Height), wanted);
        if (whole?.Score >= chosen.Sum(one => one.Score)) return [whole];
        return chosen is [var only] && !needsFinder ? [only with { PrintProbability = Min(only.Evidence / Rule("trusted_evidence"), 1) }] : chosen;
    }

    // Halves the frame again and again, and looks from the smallest copy up.
    List<Read> Search(Grey grey, int wanted)
    {
        List<Grey> levels = [grey];
        for (var last = grey; Min(last.Width, last.Height) >= 2 * Rule("least_side"); last = levels[^1])
            levels.Add(Grey.Of(last.Width / 2, last.Height / 2, (x, y) => (last[2 * x, 2 * y] + last[2 * x + 1, 2 * y] + last[2 * x, 2 * y + 1] + last[2 * x + 1, 2 * y + 1] + 2) >> 2));
        List<Read> found = [], chosen = [];
        bool IsEnough() => chosen.Count >= wanted && chosen[0].Evidence >= Rule("firm_evidence");
        for (var level = levels.Count - 1; level >= 0 && levels[level].Pixels.Length <= Rule("most_pixels"); level--)
        {
            foreach (var line in LinesIn(levels[level]).Select(one => one.Scaled(1 << level)))
            {
                bool Overlaps(Read other) => (other.Line.Height >= line.Height ? other.Line.Offset(line) : line.Offset(other.Line)) is var (along, below)
                    && Abs(below) < Rule("overlap") * Max(line.Height, other.Line.Height) && Abs(along) < (line.Length + other.Line.Length) / 2;
                if (IsEnough() && line.Height < Rule("smaller_print") * chosen[0].Line.Height && !Overlaps(chosen[0])) continue;
                var one = Along(levels, line, false);
                if (chosen.Count > 0 && Cos(one.Line.Angle - chosen[0].Line.Angle) < -Rule("parallel") && !Overlaps(chosen[0])) one = Along(levels, one.Line.Turned(), true);
                if (one.Evidence == 0 || found.Any(rival => Overlaps(rival) && one.Score + Rule("later_bonus") <= rival.Score)) continue;
                found = [.. found.Where(rival => !Overlaps(rival)).Append(one).OrderByDescending(each => Pow(Min(each.Evidence, Rule("firm_evidence")), 2) * each.Line.Height)];
                chosen = [];
                foreach (var other in found)
                {
                    var ratio = other.Line.Height / found[0].Line.Height;
                    var isAlike = Min(ratio, 1 / ratio) > Rule("same_size") && other.Evidence > Rule("least_evidence");
                    if (Cos(other.Line.Angle - found[0].Line.Angle) > Rule("parallel") && (isAlike || chosen.Count < wanted)) chosen.Add(other);
                }
            }
            if (IsEnough() && chosen.All(one => one.Line.Height >= Rule("firm_height") * (1 << level))) break;
        }
        return chosen;
    }

    // The finder's map -> a bar for each connected core, with the pieces of one line joined.
    IEnumerable<Line> LinesIn(Grey grey)
    {
        int Padded(int side) => (int)(Ceiling(side / Rule("side_step")) * Rule("side_step"));
        var (map, threshold) = (finder(Grey.Of(Padded(grey.Width), Padded(grey.Height), (x, y) => grey[x, y])), Rule("threshold"));
        int columns = Padded(grey.Width) / (int)Rule("cell"), rows = map.Length / columns;
        List<List<(int X, int Y)>> cores = [];
        for (var first = 0; first < map.Length; first++)
        {
            if (map[first] <= threshold) continue;
            List<(int X, int Y)> core = [(first % columns, first / columns)];
            map[first] = 0;
            for (var at = 0; at < core.Count; at++)
                for (var y = Max(core[at].Y - 1, 0); y <= Min(core[at].Y + 1, rows - 1); y++)
                    for (var x = Max(core[at].X - 1, 0); x <= Min(core[at].X + 1, columns - 1); x++)
                        if (map[y * columns + x] > threshold) { map[y * columns + x] = 0; core.Add((x, y)); }
            cores.Add(core);
        }
        List<Line> lines = [];
        foreach (var core in cores.OrderByDescending(one => one.Count).Take(3 * (int)Rule("most_lines")))
        {
            double x = core.Average(at => at.X), y = core.Average(at => at.Y), both = core.Average(at => (at.X - x) * (at.Y - y));
            double across = core.Average(at => Pow(at.X - x, 2)), down = core.Average(at => Pow(at.Y - y, 2));
            var length = Sqrt(6 * (across + down + double.Hypot(across - down, 2 * both)) + 1);
            var piece = new Line(x + 0.5, y + 0.5, length, core.Count / length / Rule("core"), Atan2(2 * both, across - down) / 2).Scaled(Rule("cell"));
            if (piece.Height < Rule("least_height")) continue;
            var place = lines.FindIndex(one => Min(piece.Height / one.Height, one.Height / piece.Height) > Rule("alike")
                && Abs(one.Offset(piece).Below) < Rule("aside") * one.Height && Abs(one.Offset(piece).Along) - (one.Length + piece.Length) / 2 < Rule("widest_gap") * one.Height);
            if (place < 0) { lines.Add(piece); continue; }
            var (line, (along, below), ratio) = (lines[place], lines[place].Offset(piece), piece.Length / (lines[place].Length + piece.Length));
            lines[place] = line.Spanning(Min(-line.Length, 2 * along - piece.Length) / 2, Max(line.Length, 2 * along + piece.Length) / 2, ratio * below)
                with { Height = line.Height + ratio * (piece.Height - line.Height) };
        }
        return lines.Take((int)Rule("most_lines"));
    }

    // Reads a line, and follows it for as long as its print runs on into the strip's margins.
    Read Along(List<Grey> levels, Line line, bool isUpright)
    {
        double Span() => line.Length + 2 * Rule("margin") * line.Height;
        Grey Cut(double stretch)
        {
            double down = line.Height / Rule("print_height"), span = Span();
            int width = StripWidth(span * stretch / down), height = (int)Spec("height"), level = Clamp((int)Floor(Log2(down) + 0.3), 0, levels.Count - 1);
            return Grey.Of(width, height, (column, row) =>
            {
                var point = line.Moved(((column + 0.5) / width - 0.5) * span, (row + 0.5 - height / 2.0) * down).Scaled(1.0 / (1 << level));
                int left = (int)Floor(point.X - 0.5), top = (int)Floor(point.Y - 0.5);
                double Blend(int at) => double.Lerp(levels[level][left, at], levels[level][left + 1, at], point.X - 0.5 - left);
                return (int)Round(double.Lerp(Blend(top), Blend(top + 1), point.Y - 0.5 - top));
            });
        }
        var one = ReadStrip(line, Cut, isUpright);
        for (var turn = 0; turn < Rule("most_follows") && one.Evidence > 0; turn++)
        {
            double At(double middle) => Span() * (middle / one.Steps.Length - 0.5);
            line = one.Line.Spanning(Min(-line.Length / 2, At(one.Middles[0]) - line.Height / 2), Max(line.Length / 2, At(one.Middles[^1]) + line.Height / 2));
            if (line.Length < one.Line.Length + line.Height / 2 || ReadStrip(line, Cut, true) is var longer && longer.Evidence < one.Evidence - 0.5) break;
            one = longer;
        }
        return one;
    }

    // Either way up; and again, squeezed, if the characters are wide. `cut` gives the strip at a stretch.
    Read ReadStrip(Line line, Func<double, Grey> cut, bool isUpright = false, double? stretch = null)
    {
        var turnBelow = isUpright ? 0 : Abs(Tan(line.Angle)) > 1 ? 1 : (double)model["turn_below"];
        var strip = cut(stretch ?? Spec("stretch"));
        var one = Decode(line, strip);
        if (one.Confidence < turnBelow && Decode(line.Turned(), strip with { Pixels = [.. Enumerable.Reverse(strip.Pixels)] }) is var rival && one.Confidence < turnBelow * rival.Confidence)
            one = rival with { Confidence = rival.Confidence * (1 - one.Confidence) };
        var pitch = one.Middles.Length >= 3 ? Spec("step") * (one.Middles[^1] - one.Middles[0]) / (one.Middles.Length - 1) : 0;
        var isWide = stretch is null && pitch > Rule("widest_pitch") && one.Confidence < Rule("sure");
        return isWide ? ReadStrip(line, cut, isUpright, Spec("stretch") * Rule("usual_pitch") / pitch) : one;
    }

    // The likeliest column at each step, without repeats and then without blanks.
    Read Decode(Line line, Grey strip)
    {
        var steps = reader(strip).Chunk(alphabet.Length + 1).ToArray();
        var path = steps.Select(step => Array.IndexOf(step, step.Max())).ToArray();
        var runs = Enumerable.Range(0, path.Length).Where(at => path[at] > 0 && (at == 0 || path[at] != path[at - 1]))
            .Select(at => (Column: path[at], Start: at, End: at + path[at..].TakeWhile(column => column == path[at]).Count())).ToArray();
        var (columns, peaks) = (runs.Select(run => run.Column).ToArray(), runs.Select(run => steps[run.Start..run.End].MaxBy(step => step[run.Column])).ToArray());
        var sure = columns.Zip(peaks, (column, peak) => Pow(peak[column], 2)).ToArray();
        var solid = sure.Where((_, place) => !((string)model["finder"]["strokes"]).Contains(Spell(columns[place]))).Sum();
        var evidence = sure.Sum() >= sure.Length / 2.0 && (solid >= Rule("least_solid") || sure.Sum() >= Rule("firm_evidence")) ? sure.Sum() : 0;
        return new(line, steps, columns, [.. runs.Select(run => (run.Start + run.End) / 2.0)], peaks, evidence, Probability(steps, columns, [.. columns.Select(_ => new int[0])]));
    }

    // The reading if it fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
    Read Under(string pattern, Read one)
    {
        bool Fits(int[] columns) => Regex.IsMatch(Spell(columns), $"^(?:{pattern.Replace(" ", "")})$");
        IEnumerable<int> Twins(int column) => model["finder"]["look_alikes"].AsArray().Select(group => (string)group).Where(group => group.Contains(Spell(column)))
            .SelectMany(group => group).Select(name => Array.IndexOf(alphabet, $"{name}") + 1).Where(twin => twin > 0 && twin != column);
        int[][] texts = [[]];
        foreach (var (column, peak) in one.Columns.Zip(one.Peaks))
            texts = [.. Twins(column).Where(twin => peak[twin] > Rule("plausible") * peak[column]).Prepend(column).SelectMany(option => texts.Select(int[] (text) => [.. text, option])).Take(4096)];
        if (texts.FirstOrDefault(Fits) is not { } found) return null;
        var ruledOut = found.Select((column, place) => Twins(column).Where(twin => !Fits([.. found[..place], twin, .. found[(place + 1)..]])).ToArray());
        return one with { Columns = found, Confidence = Probability(one.Steps, found, [.. ruledOut]) };
    }

    // Of a text: the sum over all the ways in which its characters can be spread over the steps. Odd states are characters.
    double Probability(float[][] steps, int[] columns, int[][] ruledOut)
    {
        double[] states = [1, .. new double[2 * columns.Length]];
        foreach (var step in steps)
            for (var state = states.Length - 1; state >= 0; state--)
            {
                int place = state / 2, column = state % 2 == 1 ? columns[place] : 0;
                var added = column > 0 ? ruledOut[place].Sum(twin => step[twin]) : 0;
                states[state] += (state > 0 ? states[state - 1] : 0) + (column > 0 && place > 0 && column != columns[place - 1] ? states[state - 2] : 0);
                states[state] *= step[column] + (added > 0 && step[column] > Rule("plausible") * added ? added : 0);
            }
        return columns.Length > 0 ? Min(states[^1] + states[^2], 1) : 0;
    }
}
