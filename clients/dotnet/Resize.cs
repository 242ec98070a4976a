using System.Numerics;
using System.Runtime.InteropServices;

namespace Slimheads;

/// <summary>OpenCV's INTER_AREA, by which the models' training pictures were resized.</summary>
internal static class Resize
{
    public static Image To(Frame frame, int width, int height)
    {
        var image = new Image(width, height, frame.Format, frame.PixelSize);
        if (frame.Width >= width && frame.Height >= height) Average(frame, image);
        else Blend(frame, image);
        return image;
    }

    /// <summary>Where both sides shrink: the mean of the pixels that a new pixel covers.</summary>
    private static void Average(Frame frame, Image image)
    {
        var (across, down) = ((double)frame.Width / image.Width, (double)frame.Height / image.Height);
        var columns = Enumerable.Range(0, image.Width).Select(x => Covered(x, across)).ToArray();
        var sums = new float[frame.Width * frame.PixelSize];
        var (size, scale) = (frame.PixelSize, (float)(1 / (across * down)));
        var nudge = across == 2 && down == 2 ? 0.125f : 0; // Only at this scale does OpenCV round halves up.
        for (var y = 0; y < image.Height; y++)
        {
            Array.Clear(sums, 0, sums.Length);
            var (top, rowWeights) = Covered(y, down);
            for (var at = 0; at < rowWeights.Length; at++) AddRow(frame.Row(top + at), rowWeights[at], sums);
            var target = image.Row(y);
            for (var x = 0; x < columns.Length; x++)
            {
                var (left, weights) = columns[x];
                for (var channel = 0; channel < size; channel++)
                {
                    var sum = 0f;
                    for (var at = 0; at < weights.Length; at++) sum += weights[at] * sums[(left + at) * size + channel];
                    target[x * size + channel] = (byte)Math.Round(sum * scale + nudge);
                }
            }
        }
    }

    /// <summary>The first old pixel under a new one, and how much of it and of each further one lies there.</summary>
    private static (int First, float[] Weights) Covered(int index, double scale)
    {
        var (start, end) = (index * scale, (index + 1) * scale);
        var first = (int)start;
        var weights = new float[(int)Math.Ceiling(end - 1e-6) - first];
        for (var at = 0; at < weights.Length; at++)
            weights[at] = (float)(Math.Min(first + at + 1, end) - Math.Max(first + at, start));
        return (first, weights);
    }

    private static void AddRow(ReadOnlySpan<byte> row, float weight, float[] sums)
    {
        var blocks = MemoryMarshal.Cast<byte, Vector<byte>>(row);
        var targets = MemoryMarshal.Cast<float, Vector<float>>(sums.AsSpan());
        var weights = new Vector<float>(weight);
        for (var at = 0; at < blocks.Length; at++)
        {
            Vector.Widen(blocks[at], out var low, out var high);
            Vector.Widen(low, out var first, out var second);
            Vector.Widen(high, out var third, out var fourth);
            targets[4 * at] += weights * Vector.ConvertToSingle(Vector.AsVectorInt32(first));
            targets[4 * at + 1] += weights * Vector.ConvertToSingle(Vector.AsVectorInt32(second));
            targets[4 * at + 2] += weights * Vector.ConvertToSingle(Vector.AsVectorInt32(third));
            targets[4 * at + 3] += weights * Vector.ConvertToSingle(Vector.AsVectorInt32(fourth));
        }
        for (var at = blocks.Length * Vector<byte>.Count; at < row.Length; at++) sums[at] += weight * row[at];
    }

    /// <summary>Where a side grows: a blend of two neighbours each way, in 11-bit fixed point.</summary>
    private static void Blend(Frame frame, Image image)
    {
        var (width, size) = (frame.Width, frame.PixelSize);
        var columns = Enumerable.Range(0, image.Width).Select(x => Neighbours(x, width, image.Width)).ToArray();
        for (var y = 0; y < image.Height; y++)
        {
            var (top, foot, down) = Neighbours(y, frame.Height, image.Height);
            var upperRow = frame.Row(top);
            var lowerRow = frame.Row(foot);
            var target = image.Row(y);
            for (var x = 0; x < columns.Length; x++)
            {
                var (left, right, across) = columns[x];
                for (var channel = 0; channel < size; channel++)
                {
                    var (first, second) = (left * size + channel, right * size + channel);
                    var upper = (upperRow[first] * (2048 - across) + upperRow[second] * across) >> 4;
                    var lower = (lowerRow[first] * (2048 - across) + lowerRow[second] * across) >> 4;
                    var sum = ((upper * (2048 - down)) >> 16) + ((lower * down) >> 16);
                    target[x * size + channel] = (byte)((sum + 2) >> 2);
                }
            }
        }
    }

    private static (int First, int Second, int Weight) Neighbours(int index, int oldSide, int newSide)
    {
        var zoom = (double)newSide / oldSide;
        var first = (int)(index * (1 / zoom));
        var fraction = Math.Max(0, (float)(index + 1 - (first + 1) * zoom)) % 1;
        return (first, Math.Min(first + 1, oldSide - 1), (int)Math.Round(fraction * 2048));
    }
}
