namespace Slimheads;

/// <summary>From a frame to the lines that may be print, by the finder's map of cores.</summary>
internal sealed class Finder(Network network)
{
    private const int LeastSide = 16, MostPixels = 8_000_000, SideStep = 8, MostLines = 16;
    private const int LeastHeight = 8, FirmHeight = 16; // From the second up, a larger copy gives no better box.
    private const double Core = 0.5, Cell = 2;

    /// <summary>The frame and its halvings.</summary>
    public static List<Image> Pyramid(Image grey)
    {
        List<Image> levels = [grey];
        while (Math.Min(grey.Width, grey.Height) >= 2 * LeastSide) levels.Add(grey = grey.Halved());
        return levels;
    }

    /// <summary>From the smallest copy up: its lines, and the height under which the next will see better.</summary>
    public IEnumerable<(double LeastHeight, List<Line> Lines)> Search(List<Image> levels)
    {
        var first = levels.FindIndex(level => level.Pixels.Length <= MostPixels);
        for (var number = levels.Count - 1; number >= first; number--)
        {
            var factor = 1 << number;
            var lines = LinesIn(Cores(levels[number])).Select(line => line.Scaled(factor)).ToList();
            yield return (number > first ? FirmHeight * factor : 0, lines);
        }
    }

    private Tensor Cores(Image grey)
    {
        var width = (grey.Width + SideStep - 1) / SideStep * SideStep;
        var height = (grey.Height + SideStep - 1) / SideStep * SideStep;
        var padded = new float[width * height];
        for (var y = 0; y < height; y++)
        {
            var row = grey.Row(Math.Min(y, grey.Height - 1));
            for (var x = 0; x < width; x++) padded[y * width + x] = row[Math.Min(x, row.Length - 1)];
        }
        return network.Run(padded, [1, 1, height, width], "cores")["cores"];
    }

    /// <summary>The most prominent first: tall ones, unless they are very short.</summary>
    private static IEnumerable<Line> LinesIn(Tensor cores)
    {
        List<Line> lines = [];
        var largest = Components(cores).OrderByDescending(cells => cells.Count).Take(3 * MostLines);
        foreach (var piece in largest.Select(Fitted).Where(piece => piece.Height >= LeastHeight))
        {
            var index = lines.FindIndex(line => Continues(line, piece));
            if (index < 0) lines.Add(piece);
            else lines[index] = Joined(lines[index], piece);
        }
        return lines.OrderByDescending(line => line.Height * Math.Min(line.Length, 4 * line.Height)).Take(MostLines);
    }

    /// <summary>The groups of cells over one half that touch each other. It clears them in the map.</summary>
    private static List<List<(int X, int Y)>> Components(Tensor cores)
    {
        var (map, height, width) = (cores.Values, (int)cores.Shape[0], (int)cores.Shape[1]);
        List<List<(int X, int Y)>> components = [];
        for (var start = 0; start < map.Length; start++)
        {
            if (!(map[start] > 0.5)) continue;
            List<(int X, int Y)> cells = [(start % width, start / width)];
            map[start] = 0;
            for (var done = 0; done < cells.Count; done++)
            {
                var (column, row) = cells[done];
                for (var y = Math.Max(row - 1, 0); y <= Math.Min(row + 1, height - 1); y++)
                {
                    for (var x = Math.Max(column - 1, 0); x <= Math.Min(column + 1, width - 1); x++)
                    {
                        if (map[y * width + x] > 0.5) cells.Add((x, y));
                        map[y * width + x] = 0;
                    }
                }
            }
            components.Add(cells);
        }
        return components;
    }

    /// <summary>The bar with the same area and moments.</summary>
    private static Line Fitted(List<(int X, int Y)> cells)
    {
        var (x, y) = (cells.Average(cell => cell.X), cells.Average(cell => cell.Y));
        var across = cells.Average(cell => (cell.X - x) * (cell.X - x));
        var down = cells.Average(cell => (cell.Y - y) * (cell.Y - y));
        var both = cells.Average(cell => (cell.X - x) * (cell.Y - y));
        var spread = Math.Sqrt((across - down) * (across - down) + 4 * both * both);
        var length = Math.Sqrt(6 * (across + down + spread) + 1);
        var angle = Math.Atan2(2 * both, across - down) / 2;
        return new Line(x + 0.5, y + 0.5, length, cells.Count / length / Core, angle).Scaled(Cell);
    }

    /// <summary>Print of one size in one row is one line, however wide its gaps are.</summary>
    private static bool Continues(Line line, Line piece)
    {
        var isAlike = piece.Height / line.Height is > 0.6 and < 1 / 0.6;
        return isAlike && Math.Abs(line.OffsetOf(piece).Below) < 0.4 * line.Height && piece.AlignedWith(line) != null;
    }

    private static Line Joined(Line line, Line piece)
    {
        var (along, below) = line.OffsetOf(piece);
        var fraction = piece.Length / (line.Length + piece.Length);
        var start = Math.Min(-line.Length / 2, along - piece.Length / 2);
        var end = Math.Max(line.Length / 2, along + piece.Length / 2);
        var height = line.Height + fraction * (piece.Height - line.Height);
        return line.Moved((start + end) / 2, fraction * below) with { Length = end - start, Height = height };
    }
}
