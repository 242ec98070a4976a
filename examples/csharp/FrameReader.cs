// From a camera frame to its string, as slimheads' Reader does it.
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
    public bool IsApart(Line other) => Abs(Offset(other).Below) > (Height + other.Height) / 3;

    // In the other's direction; null if it lies askew to that. A lone character has no direction of its own.
    public Line AlignedWith(Line other)
    {
        if (Abs(Sin(Angle - other.Angle)) * Length > 1.5 * Height) return null;
        if (Length < 3 * Height) return this with { Angle = other.Angle };
        return Cos(Angle - other.Angle) > 0 ? this : Turned();
    }
}

record Reading(string Text, string Status, string Reason, double Confidence, Line[] Boxes);

class FrameReader(JsonNode model, Func<Grey, float[]> reader, Func<Grey, float[]> finder)
{
    // The Python package's reading/ folder explains these.
    const int LeastSide = 16, MostPixels = 8_000_000, SideStep = 8, Cell = 2, LeastHeight = 8, FirmHeight = 16;
    const int MostLines = 16, PrintHeight = 21;
    const double Core = 0.5, Margin = 2.5, Sure = 0.9, LeastScore = 1, Legible = 2.5, SameSize = 0.7;
    const double HalfSize = 0.45, Illegible = 0.05, NearEdge = 1, FarFromEdge = 3, Plausible = 0.02;
    const string Turnable = "0125689HIMNOSWXZbdlnopqsuxz-+=/:";
    static readonly string[] LookAlikes = ["0Oo", "1Il"];

    // Peaks are the steps at which the characters are surest.
    record Row(Line Line, float[][] Steps, int[] Columns, double[] Middles, float[][] Peaks, double Confidence, bool IsAmbiguous = false)
    {
        public double Score => Columns.Zip(Peaks, (column, peak) => peak[column]).Sum() + Confidence;
        public bool Beats(Row other) => Score > other.Score + 1;
    }

    record Print(Row[] Rows, string Doubt = null);

    readonly bool needsFinder = (bool?)model["input"]["needs_finder"] ?? false;
    readonly double? direction = (double?)model["input"]["direction"];
    readonly string[] alphabet = [.. model["alphabet"].AsArray().Select(name => (string)name)];
    bool IsTurnable(Row row) => Spell(row.Columns).All(Turnable.Contains);
    double Spec(string name) => (double)model["input"][name];
    int StripWidth(double wanted) => (int)Clamp(Floor(wanted / Spec("step") + 0.5) * Spec("step"), Spec("min_width"), Spec("max_width"));
    string Spell(params IEnumerable<int> columns) => string.Concat(columns.Select(column => alphabet[column - 1]));

    // `patterns` has one for each line.
    public Reading ReadFrame(Picture frame, string[] patterns, double minConfidence = 0.9)
    {
        var (rows, doubt) = PrintIn(frame, patterns.Length > 0 ? patterns.Length : (int?)model["input"]["rows"] ?? 1);
        if (rows.Length == 0) return new("", "no_text", "no_print", 0, []);
        Row[] fitted = patterns.Length == rows.Length ? [.. patterns.Zip(rows, Under)] : [null];
        var texts = fitted.Contains(null) ? rows : fitted;
        var confidence = texts.Aggregate(doubt is null ? 1 : 0.5, (product, row) => product * row.Confidence);
        var reason = patterns.Length > 0 && texts != fitted ? "pattern" : doubt ?? (confidence < minConfidence ? "low_confidence" : null);
        var status = reason switch { null => "ok", "pattern" => "no_match", _ => "uncertain" };
        var text = string.Join('\n', texts.Select(row => Spell(row.Columns)));
        return new(text, status, reason, confidence, [.. rows.Select(row => row.Line)]);
    }

    // The picture read as one line, if that is sure or better than what the finder leads to.
    Print PrintIn(Picture frame, int wanted)
    {
        Print crop = new([]);
        if (!needsFinder && wanted == 1)
        {
            var row = Whole(frame);
            if (row.Score >= Legible || (row.Columns.Length > 0 && frame.Height <= Spec("crop_height")))
            {
                crop = new([row], Doubt([row], frame.Width, frame.Height));
                if (row.Confidence >= Sure) return crop;
            }
        }
        var found = Find(Resized(frame, frame.Width, frame.Height), wanted);
        if (found.Doubt == "unread_print") crop = crop with { Doubt = found.Doubt };
        return crop.Rows.Sum(row => row.Score) >= found.Rows.Sum(row => row.Score) ? crop : found;
    }

    static Grey Resized(Picture frame, int width, int height) =>
        new(Inputs.Resize(frame, new JsonObject { ["width"] = width, ["height"] = height, ["channels"] = 1 }), width, height);

    Row Whole(Picture frame)
    {
        var strip = Resized(frame, Inputs.LineWidth(frame, model["input"]), (int)Spec("height"));
        var row = EitherWayUp(new(frame.Width / 2.0, frame.Height / 2.0, frame.Width, frame.Height, 0), strip);
        double Along(double middle) => frame.Width * (middle / row.Steps.Length - 0.5);
        return row with { Line = row.Line.Spanning(Along(row.Middles.FirstOrDefault()), Along(row.Middles.LastOrDefault())) };
    }

    // Looks from the smallest copy of the frame up. All that is as large as the main line must be read.
    Print Find(Grey grey, int wanted)
    {
        List<Grey> levels = [grey];
        for (var last = grey; Min(last.Width, last.Height) >= 2 * LeastSide; last = levels[^1])
        {
            int Pair(int x, int y) => last[2 * x, y] + last[2 * x + 1, y];
            levels.Add(Grey.Of(last.Width / 2, last.Height / 2, (x, y) => (Pair(x, 2 * y) + Pair(x, 2 * y + 1) + 2) >> 2));
        }
        var finest = levels.Count(level => level.Pixels.Length > MostPixels);
        List<Row> rows = [];  // The main one first.
        List<Line> seen = [];
        bool IsLegible() => rows.Count > 0 && rows[0].Score >= Legible;
        for (var level = levels.Count - 1; level >= finest && !(IsLegible() && rows.Count >= wanted); level--)
        {
            var lines = LinesIn(levels[level]).Select(line => line.Scaled(1 << level)).ToArray();
            seen.AddRange(lines);
            foreach (var line in lines)
            {
                if (IsLegible() || (level > finest && line.Height < FirmHeight << level)) continue;
                var likely = Cos(line.Angle - (direction ?? 0)) >= 0 ? line : line.Turned();
                var row = EitherWayUp(likely, CutStrip(levels, likely));
                if (row.Score > (rows.Count > 0 ? rows[0].Score : LeastScore)) rows = [row];
            }
            foreach (var line in lines)
            {
                if (rows.Count == 0 || (line.Height < SameSize * rows[0].Line.Height && rows.Count >= wanted)) continue;
                if (line.AlignedWith(rows[0].Line) is not { } aligned || !rows.All(row => row.Line.IsApart(line))) continue;
                if (Decode(aligned, CutStrip(levels, aligned)) is { Score: > LeastScore } further) rows.Add(further);
            }
        }
        if (rows.Count == 0) return new([]);
        var main = rows[0].Line;
        var doubt = IsLegible() || needsFinder ? Doubt(rows, grey.Width, grey.Height) : "too_short";
        if (seen.Any(line => !IsRead(line, rows) && !IsSmallPrint(levels, line, main))) doubt = "unread_print";
        return new([.. rows.OrderBy(row => main.Offset(row.Line).Below)], doubt);
    }

    // A row that has lost its upper or its lower half is small too, but cannot be read.
    bool IsSmallPrint(List<Grey> levels, Line line, Line main)
    {
        if (line.Height < HalfSize * main.Height) return true;
        if (line.Height >= SameSize * main.Height) return false;
        return line.AlignedWith(main) is not { } aligned || Decode(aligned, CutStrip(levels, aligned)).Confidence > Illegible;
    }

    // Whether each of its ends lies in the strip of a row.
    static bool IsRead(Line line, List<Row> rows)
    {
        bool LiesIn(Line end, Line row) => Abs(row.Offset(end).Along) < row.Length / 2 + Margin * row.Height && !row.IsApart(end);
        var reach = (line.Length - line.Height) / 2;
        return new[] { line.Moved(-reach, 0), line.Moved(reach, 0) }.All(end => rows.Any(row => LiesIn(end, row.Line)));
    }

    // A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it.
    string Doubt(List<Row> rows, int width, int height)
    {
        double[] halves = [-0.5, 0.5];
        var corners = from row in rows from along in halves from below in halves
                      select row.Line.Moved(along * row.Line.Length, below * row.Line.Height);
        foreach (var (places, side) in new[] { (corners.Select(at => at.X), width), (corners.Select(at => at.Y), height) })
        {
            double before = places.Min() / rows[0].Line.Height, after = (side - places.Max()) / rows[0].Line.Height;
            if (Min(before, after) < NearEdge && Max(before, after) > FarFromEdge) return "at_edge";
        }
        return rows[0].IsAmbiguous && rows.All(IsTurnable) ? "either_way_up" : null;
    }

    // The finder's map -> a bar for each connected core, with the pieces of one line joined.
    IEnumerable<Line> LinesIn(Grey grey)
    {
        int Padded(int side) => (side + SideStep - 1) / SideStep * SideStep;
        var (map, threshold) = (finder(Grey.Of(Padded(grey.Width), Padded(grey.Height), (x, y) => grey[x, y])), 0.5);
        int columns = Padded(grey.Width) / Cell, rows = map.Length / columns;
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
        foreach (var core in cores.OrderByDescending(one => one.Count).Take(3 * MostLines))
        {
            double x = core.Average(at => at.X), y = core.Average(at => at.Y), both = core.Average(at => (at.X - x) * (at.Y - y));
            double across = core.Average(at => Pow(at.X - x, 2)), down = core.Average(at => Pow(at.Y - y, 2));
            var length = Sqrt(6 * (across + down + double.Hypot(across - down, 2 * both)) + 1);
            var piece = new Line(x + 0.5, y + 0.5, length, core.Count / length / Core, Atan2(2 * both, across - down) / 2).Scaled(Cell);
            if (piece.Height < LeastHeight) continue;
            var place = lines.FindIndex(one => Min(piece.Height / one.Height, one.Height / piece.Height) > 0.6
                && Abs(one.Offset(piece).Below) < 0.4 * one.Height && piece.AlignedWith(one) is not null);
            if (place < 0) { lines.Add(piece); continue; }
            var (line, (along, below), ratio) = (lines[place], lines[place].Offset(piece), piece.Length / (lines[place].Length + piece.Length));
            lines[place] = line.Spanning(Min(-line.Length, 2 * along - piece.Length) / 2, Max(line.Length, 2 * along + piece.Length) / 2, ratio * below)
                with { Height = line.Height + ratio * (piece.Height - line.Height) };
        }
        return lines.OrderByDescending(line => line.Height * Min(line.Length, 4 * line.Height)).Take(MostLines);
    }

    // The line cut out level, from the copy of the frame that is nearest to the reader's scale.
    Grey CutStrip(List<Grey> levels, Line line)
    {
        double down = line.Height / PrintHeight, span = line.Length + 2 * Margin * line.Height;
        int width = StripWidth(span / down), height = (int)Spec("height"), level = Clamp((int)Floor(Log2(down) + 0.3), 0, levels.Count - 1);
        return Grey.Of(width, height, (column, row) =>
        {
            var point = line.Moved(((column + 0.5) / width - 0.5) * span, (row + 0.5 - height / 2.0) * down).Scaled(1.0 / (1 << level));
            int left = (int)Floor(point.X - 0.5), top = (int)Floor(point.Y - 0.5);
            double Blend(int at) => double.Lerp(levels[level][left, at], levels[level][left + 1, at], point.X - 0.5 - left);
            return (int)Round(double.Lerp(Blend(top), Blend(top + 1), point.Y - 0.5 - top));
        });
    }

    Row EitherWayUp(Line line, Grey strip)
    {
        var row = Decode(line, strip);
        var isSettled = direction is { } angle && Cos(line.Angle - angle) > 0.5;
        if (row.Confidence >= Sure && (isSettled || !IsTurnable(row))) return row;
        var turned = Decode(line.Turned(), strip with { Pixels = [.. Enumerable.Reverse(strip.Pixels)] });
        var (best, other) = turned.Beats(row) ? (turned, row) : (row, turned);
        return best with { IsAmbiguous = !other.Columns.SequenceEqual(best.Columns) && !best.Beats(other) && !isSettled };
    }

    // The likeliest column at each step, without repeats and then without blanks.
    Row Decode(Line line, Grey strip)
    {
        var steps = reader(strip).Chunk(alphabet.Length + 1).ToArray();
        var path = steps.Select(step => Array.IndexOf(step, step.Max())).ToArray();
        var runs = Enumerable.Range(0, path.Length).Where(at => path[at] > 0 && (at == 0 || path[at] != path[at - 1]))
            .Select(at => (Column: path[at], Start: at, End: at + path[at..].TakeWhile(column => column == path[at]).Count())).ToArray();
        var (columns, peaks) = (runs.Select(run => run.Column).ToArray(), runs.Select(run => steps[run.Start..run.End].MaxBy(step => step[run.Column])).ToArray());
        return new(line, steps, columns, [.. runs.Select(run => (run.Start + run.End) / 2.0)], peaks, Probability(steps, columns, [.. columns.Select(_ => new int[0])]));
    }

    // The reading if it fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
    Row Under(string pattern, Row one)
    {
        bool Fits(int[] columns) => Regex.IsMatch(Spell(columns), $"^(?:{pattern.Replace(" ", "")})$");
        IEnumerable<int> Twins(int column) => LookAlikes.Where(group => group.Contains(Spell(column)))
            .SelectMany(group => group).Select(name => Array.IndexOf(alphabet, $"{name}") + 1).Where(twin => twin > 0 && twin != column);
        int[][] texts = [[]];
        foreach (var (column, peak) in one.Columns.Zip(one.Peaks))
            texts = [.. Twins(column).Where(twin => peak[twin] > Plausible * peak[column]).Prepend(column).SelectMany(option => texts.Select(int[] (text) => [.. text, option])).Take(4096)];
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
                states[state] *= step[column] + (added > 0 && step[column] > Plausible * added ? added : 0);
            }
        return columns.Length > 0 ? Min(states[^1] + states[^2], 1) : 0;
    }
}
