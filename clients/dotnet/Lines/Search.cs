namespace Slimheads;

/// <summary>A line with its reading, under no pattern.</summary>
/// <param name="IsAmbiguous">Whether it spells another text upside down.</param>
internal sealed record Row(Line Line, Strip Strip, Steps Steps, Decoded Decoded, bool IsAmbiguous = false)
{
    public double Score => Decoded.Score;
}

/// <param name="Doubt">Why the rows may not be all of the print, however clear they are.</param>
internal sealed record Print(List<Row> Rows, string? Doubt = null)
{
    public double Score => Rows.Sum(row => row.Score);
}

/// <summary>Which print a picture holds. It takes the steps of slimheads/kinds/lines/reading/search.py.</summary>
internal sealed class Search(Network reader, Finder finder, InputSpec spec, string[] alphabet)
{
    private const double Sure = 0.9, Illegible = 0.4; // Confidences.
    private const double LeastScore = 1, Legible = 2.5; // Scores. One sure character has 2, and two have 3.
    private const double SameSize = 0.7, HalfSize = 0.45; // Fractions of the main line's height.
    private const double NearEdge = 1.5, FarFromEdge = 3; // In heights of the print.
    private const string Turnable = "0125689HIMNOSWXZbdlnopqsuxz-+=/:"; // Upside down, these are characters too.

    /// <summary>In grey; and then in red and in blue, for print that stands out only by its colour.</summary>
    public Print Read(Frame frame, int wanted)
    {
        var found = InView(Image.Grey(frame), wanted);
        if (found.Rows.Count > 0 || !frame.IsColour) return found;
        var (red, blue) = (Image.Channel(frame, 0), Image.Channel(frame, 2));
        if (red.Pixels.AsSpan().SequenceEqual(blue.Pixels)) return found;
        found = InView(red, wanted);
        return found.Rows.Count > 0 ? found : InView(blue, wanted);
    }

    private Print InView(Image grey, int wanted)
    {
        var crop = new Print([]);
        if (!spec.NeedsFinder && wanted == 1)
        {
            var row = Whole(grey);
            if (row.Score >= Legible || (row.Decoded.Text != "" && grey.Height <= spec.CropHeight))
            {
                crop = new Print([row], Doubt([row], grey));
                if (row.Decoded.Confidence >= Sure) return crop;
            }
        }
        var found = Found(Finder.Pyramid(grey), wanted);
        if (crop.Score < found.Score) return found;
        return found.Doubt == "unread_print" ? crop with { Doubt = found.Doubt } : crop;
    }

    private Row Whole(Image grey)
    {
        var strip = Strip.Whole(grey, spec);
        var row = EitherWayUp(strip.Area, strip);
        var middles = row.Decoded.Middles.DefaultIfEmpty().Select(at => grey.Width * (at / row.Steps.Count - 0.5));
        var (first, last) = (middles.First(), middles.Last());
        return row with { Line = row.Line.Moved((first + last) / 2, 0) with { Length = last - first } };
    }

    private Print Found(List<Image> levels, int wanted)
    {
        List<Row> rows = []; // The main one first.
        List<Line> seen = [];
        foreach (var (leastHeight, lines) in finder.Search(levels))
        {
            seen.RemoveAll(line => LiesIn(line, lines)); // A larger copy measures the same print better.
            seen.AddRange(lines);
            foreach (var line in lines.Where(line => line.Height >= leastHeight))
            {
                if (rows.Count > 0 && rows[0].Score >= Legible) break;
                var upright = Math.Cos(line.Angle - (spec.Direction ?? 0)) >= 0 ? line : line.Turned();
                var row = EitherWayUp(upright, Strip.Cut(levels, upright, spec));
                if (row.Score > (rows.Count > 0 ? rows[0].Score : LeastScore)) rows = [row];
            }
            if (rows.Count == 0) continue;
            foreach (var line in lines)
            {
                if (FurtherRow(levels, line, rows, wanted) is { } row) rows.Add(row);
            }
            if (rows.Count >= wanted && rows[0].Score >= Legible) break;
        }
        if (rows.Count == 0) return new Print([]);
        var main = rows[0];
        var doubt = Doubt(rows, levels[0]);
        var read = rows.ConvertAll(row => row.Line);
        if (!seen.All(line => LiesIn(line, read) || IsSmallPrint(levels, line, main.Line))) doubt = "unread_print";
        else if (main.Score < Legible && !spec.NeedsFinder) doubt = "too_short";
        return new Print([.. rows.OrderBy(row => main.Line.OffsetOf(row.Line).Below)], doubt);
    }

    /// <summary>A row that has lost its upper or its lower half is small too, but cannot be read.</summary>
    private bool IsSmallPrint(List<Image> levels, Line line, Line main)
    {
        if (line.Height < HalfSize * main.Height) return true;
        if (line.Height >= SameSize * main.Height) return false;
        return line.AlignedWith(main) is not { } aligned || Along(levels, aligned).Decoded.Confidence > Illegible;
    }

    /// <summary>The line's reading, if it is legible and runs above or below the rows so far.</summary>
    private Row? FurtherRow(List<Image> levels, Line line, List<Row> rows, int wanted)
    {
        var main = rows[0].Line;
        var isWanted = line.Height >= SameSize * main.Height || rows.Count < wanted;
        if (!isWanted || !rows.All(one => one.Line.IsApart(line))) return null;
        var row = line.AlignedWith(main) is { } aligned ? Along(levels, aligned) : null;
        return row?.Score > LeastScore ? row : null;
    }

    private Row EitherWayUp(Line line, Strip strip)
    {
        var row = ReadStrip(line, strip);
        var isSettled = spec.Direction is { } direction && Math.Cos(line.Angle - direction) > 0.5;
        if (row.Decoded.Confidence >= Sure && (isSettled || !IsTurnable(row))) return row;
        var turned = ReadStrip(line.Turned(), strip.Turned());
        var (best, other) = turned.Decoded.Beats(row.Decoded) ? (turned, row) : (row, turned);
        var isClose = other.Decoded.Text != best.Decoded.Text && !best.Decoded.Beats(other.Decoded);
        return best with { IsAmbiguous = isClose && !isSettled };
    }

    private Row Along(List<Image> levels, Line line) => ReadStrip(line, Strip.Cut(levels, line, spec));

    private Row ReadStrip(Line line, Strip strip)
    {
        var pixels = strip.Pixels;
        var outputs = reader.Run(pixels.Planes(1), [1, 1, pixels.Height, pixels.Width], "probabilities");
        var steps = new Steps(outputs["probabilities"].Values, alphabet);
        return new Row(line, strip, steps, steps.Freely());
    }

    private static bool IsTurnable(Row row) => row.Decoded.Text.All(character => Turnable.IndexOf(character) >= 0);

    /// <summary>Whether each of its ends lies in the strip of a row.</summary>
    private static bool LiesIn(Line line, IEnumerable<Line> rows)
    {
        static bool Holds(Line end, Line row) =>
            Math.Abs(row.OffsetOf(end).Along) < row.Length / 2 + Strip.Margin * row.Height && !row.IsApart(end);

        var reach = (line.Length - line.Height) / 2;
        Line[] ends = [line.Moved(-reach, 0), line.Moved(reach, 0)];
        return ends.All(end => rows.Any(row => Holds(end, row)));
    }

    /// <summary>A crop is tight at both ends. Print that meets one edge and is far from the other may go on.</summary>
    private static string? Doubt(List<Row> rows, Image grey)
    {
        bool IsAtEdge(IEnumerable<double> places, int side)
        {
            double[] gaps = [places.Min() / rows[0].Line.Height, (side - places.Max()) / rows[0].Line.Height];
            return gaps.Min() < NearEdge && gaps.Max() > FarFromEdge;
        }

        var corners = rows.SelectMany(row => row.Line.Corners()).ToArray();
        if (IsAtEdge(corners.Select(one => one.X), grey.Width) || IsAtEdge(corners.Select(one => one.Y), grey.Height))
            return "at_edge";
        return rows[0].IsAmbiguous && rows.All(IsTurnable) ? "either_way_up" : null;
    }
}
