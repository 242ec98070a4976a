namespace Slimheads;

/// <summary>A line as the model takes it, cut level out of its frame.</summary>
/// <param name="Area">What it covers of the frame.</param>
/// <param name="PrintHeight">In its own pixels, where the print is known to lie in its middle.</param>
internal sealed record Strip(Image Pixels, Line Area, double? PrintHeight)
{
    public const double Margin = 2.5; // In heights, at each end. The reader sees there what the finder has missed.

    public static Strip Whole(Image grey, InputSpec spec)
    {
        var width = spec.AllowedWidth(grey.Width * spec.Stretch * spec.Height / grey.Height);
        var area = new Line(grey.Width / 2.0, grey.Height / 2.0, grey.Width, grey.Height, 0);
        return new Strip(Resize.To(grey.Frame, width, spec.Height), area, null);
    }

    /// <summary>It samples the level nearest to its own scale, so that no dot falls between samples.</summary>
    public static Strip Cut(List<Image> levels, Line line, InputSpec spec)
    {
        var down = line.Height / spec.PrintHeight;
        var area = line with { Length = line.Length + 2 * Margin * line.Height, Height = down * spec.Height };
        var pixels = new Image(spec.AllowedWidth(area.Length * spec.Stretch / down), spec.Height);
        var number = Math.Min(Math.Max((int)Math.Floor(Math.Log(down, 2) + 0.3), 0), levels.Count - 1);
        var small = new Strip(pixels, area.Scaled(1.0 / (1 << number)), null);
        for (var y = 0; y < pixels.Height; y++)
        {
            var (first, second) = (small.ToFrame(0.5, y + 0.5), small.ToFrame(1.5, y + 0.5));
            var (stepX, stepY) = (second.X - first.X, second.Y - first.Y);
            var row = pixels.Row(y);
            for (var x = 0; x < row.Length; x++)
                row[x] = levels[number].Sample(first.X - 0.5 + x * stepX, first.Y - 0.5 + x * stepY);
        }
        return new Strip(pixels, area, spec.PrintHeight);
    }

    public Strip Turned()
    {
        var turned = new Image(Pixels.Width, Pixels.Height);
        Pixels.Pixels.CopyTo(turned.Pixels, 0);
        Array.Reverse(turned.Pixels);
        return this with { Pixels = turned, Area = Area.Turned() };
    }

    /// <summary>The characters' boxes in the frame, from the columns at which the model marks them.</summary>
    public IEnumerable<Box> Boxes(int[] marks, int left, int top)
    {
        var (high, low) = PrintHeight is { } tall
            ? ((Pixels.Height - tall) / 2, (Pixels.Height + tall) / 2)
            : BusiestRows();
        foreach (var (start, end) in InkedSpans((int)Math.Round(high), (int)Math.Round(low), marks))
        {
            Line[] corners = [ToFrame(start, high), ToFrame(end, high), ToFrame(end, low), ToFrame(start, low)];
            var xs = Array.ConvertAll(corners, corner => Math.Max(corner.X, 0));
            var ys = Array.ConvertAll(corners, corner => Math.Max(corner.Y, 0));
            yield return new Box(
                (int)Math.Round(xs.Min() + left), (int)Math.Round(ys.Min() + top),
                (int)Math.Round(xs.Max() - xs.Min()), (int)Math.Round(ys.Max() - ys.Min()));
        }
    }

    private Line ToFrame(double x, double y) =>
        Area.Moved((x / Pixels.Width - 0.5) * Area.Length, (y / Pixels.Height - 0.5) * Area.Height);

    /// <summary>The run of rows with the most upright strokes.</summary>
    private (double High, double Low) BusiestRows()
    {
        var strokes = new int[Pixels.Height];
        for (var y = 0; y < strokes.Length; y++)
        {
            var row = Pixels.Row(y);
            for (var x = 2; x < row.Length; x++) strokes[y] += Math.Abs(row[x] - row[x - 2]);
        }
        var usual = (strokes.Max() + strokes.Min()) / 2.0;
        var (best, most, start, surplus) = ((0, strokes.Length), 0.0, 0, 0.0);
        for (var y = 0; y < strokes.Length; y++)
        {
            surplus += strokes[y] - usual;
            if (surplus < 0) (start, surplus) = (y + 1, 0);
            if (surplus > most) (best, most) = ((start, y + 1), surplus);
        }
        return best;
    }

    /// <summary>The model marks a character anywhere within or just beside it, so the gaps say where it ends.</summary>
    private IEnumerable<(int Start, int End)> InkedSpans(int high, int low, int[] marks)
    {
        var ink = InkByColumn(high, low);
        var (reach, faint) = ((int)Math.Round(0.75 * (low - high)), 0.08 * ink.Max());
        int[] bounds = [Math.Max(marks[0] - reach, 0), .. marks, Math.Min(marks.Last() + reach, ink.Length)];
        var cuts = new int[marks.Length + 1];
        for (var at = 0; at < cuts.Length; at++)
        {
            var between = Columns(bounds[at], Math.Max(bounds[at + 1], bounds[at] + 1));
            var least = between.Min(x => ink[x]);
            var clear = Array.FindAll(between, x => ink[x] <= least + faint);
            cuts[at] = clear[clear.Length / 2];
        }
        for (var at = 0; at < marks.Length; at++)
        {
            var end = Math.Min(Math.Max(cuts[at + 1], cuts[at] + 1), marks[at] + 2 * reach);
            var own = Columns(Math.Max(cuts[at], marks[at] - 2 * reach), end);
            var most = own.Max(x => ink[x]);
            var inked = Array.FindAll(own, x => ink[x] >= 0.3 * most);
            yield return (inked[0], inked.Last() + 1);
        }
    }

    private double[] InkByColumn(int high, int low)
    {
        var band = Pixels.Pixels.AsSpan(high * Pixels.Width, (low - high) * Pixels.Width);
        var counts = new int[256];
        foreach (var level in band) counts[level]++;
        var paper = (Ranked(counts, (band.Length - 1) / 2) + Ranked(counts, band.Length / 2)) / 2.0;
        var ink = new double[Pixels.Width];
        for (var start = 0; start < band.Length; start += ink.Length)
        {
            for (var x = 0; x < ink.Length; x++) ink[x] += Math.Abs(band[start + x] - paper);
        }
        var least = ink.Min();
        return Array.ConvertAll(ink, value => value - least);
    }

    private static int Ranked(int[] counts, int rank)
    {
        var level = 0;
        while ((rank -= counts[level]) >= 0) level++;
        return level;
    }

    private static int[] Columns(int start, int end) => Enumerable.Range(start, end - start).ToArray();
}
