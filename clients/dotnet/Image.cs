using System.Numerics;
using System.Runtime.InteropServices;

namespace Slimheads;

/// <summary>8-bit pixels without padding. Its operations give the values that OpenCV's do.</summary>
internal sealed class Image(int width, int height, PixelFormat format = PixelFormat.Mono8, int pixelSize = 1)
{
    public int Width => width;
    public int Height => height;
    public byte[] Pixels { get; } = new byte[width * height * pixelSize];
    public Frame Frame => new(Pixels, width, height, format);

    public Span<byte> Row(int y) => Pixels.AsSpan(y * width * pixelSize, width * pixelSize);

    public static unsafe Image Grey(Frame frame)
    {
        var grey = new Image(frame.Width, frame.Height);
        var (first, last) = frame.Format == PixelFormat.Rgb ? (9798, 3735) : (3735, 9798);
        var size = frame.PixelSize;
        for (var y = 0; y < frame.Height; y++)
        {
            if (!frame.IsColour)
            {
                frame.Row(y).CopyTo(grey.Row(y));
                continue;
            }
            // Pointers spare the checks of bounds, which would take as long as the sums.
            fixed (byte* source = frame.Row(y), start = grey.Row(y))
            {
                var end = start + frame.Width;
                for (byte* pixel = source, target = start; target < end; pixel += size, target++)
                    *target = (byte)((first * pixel[0] + 19235 * pixel[1] + last * pixel[2] + 16384) >> 15);
            }
        }
        return grey;
    }

    public static Image Channel(Frame frame, int channel)
    {
        var image = new Image(frame.Width, frame.Height);
        var (size, offset) = (frame.PixelSize, frame.Offset(channel));
        for (var y = 0; y < frame.Height; y++)
        {
            var source = frame.Row(y);
            var target = image.Row(y);
            for (var x = 0; x < target.Length; x++) target[x] = source[x * size + offset];
        }
        return image;
    }

    /// <summary>Each pixel is the mean of four. For a grey image.</summary>
    public Image Halved()
    {
        var half = new Image(width / 2, height / 2);
        for (var y = 0; y < half.Height; y++)
        {
            var upper = MemoryMarshal.Cast<byte, Vector<ushort>>(Row(2 * y));
            var lower = MemoryMarshal.Cast<byte, Vector<ushort>>(Row(2 * y + 1));
            var blocks = MemoryMarshal.Cast<byte, Vector<byte>>(half.Row(y));
            for (var at = 0; at < blocks.Length; at++)
                blocks[at] = Vector.Narrow(
                    Means(upper[2 * at], lower[2 * at]), Means(upper[2 * at + 1], lower[2 * at + 1]));
            for (var x = blocks.Length * Vector<byte>.Count; x < half.Width; x++)
            {
                var at = 2 * (y * width + x);
                var sum = Pixels[at] + Pixels[at + 1] + Pixels[at + width] + Pixels[at + width + 1];
                half.Pixels[y * half.Width + x] = (byte)((sum + 2) >> 2);
            }
        }
        return half;
    }

    /// <summary>The value between the pixels' middles of a grey image. Its edges go on for ever.</summary>
    public byte Sample(double x, double y)
    {
        x = Math.Max(0, Math.Min(x, width - 1));
        y = Math.Max(0, Math.Min(y, height - 1));
        var (left, top) = ((int)x, (int)y);
        var at = top * width + left;
        var (right, below) = (left + 1 < width ? 1 : 0, top + 1 < height ? width : 0);
        var upper = Pixels[at] + (Pixels[at + right] - Pixels[at]) * (x - left);
        var lower = Pixels[at + below] + (Pixels[at + below + right] - Pixels[at + below]) * (x - left);
        return (byte)Math.Round(upper + (lower - upper) * (y - top));
    }

    /// <summary>As a network takes it: grey, or the planes of red, green and blue.</summary>
    public float[] Planes(int channels)
    {
        var area = width * height;
        var planes = new float[channels * area];
        for (var channel = 0; channel < channels; channel++)
        {
            var offset = Frame.Offset(channel);
            for (var at = 0; at < area; at++) planes[channel * area + at] = Pixels[at * pixelSize + offset];
        }
        return planes;
    }

    /// <summary>Each element of the two rows holds two neighbouring pixels.</summary>
    private static Vector<ushort> Means(Vector<ushort> upper, Vector<ushort> lower)
    {
        var low = new Vector<ushort>(255);
        var sum = (upper & low) + (lower & low) + ShiftedRight(upper, 8) + ShiftedRight(lower, 8);
        return ShiftedRight(sum + new Vector<ushort>(2), 2);
    }

#if NETFRAMEWORK
    private static Vector<ushort> ShiftedRight(Vector<ushort> values, int bits) =>
        values / new Vector<ushort>((ushort)(1 << bits));
#else
    private static Vector<ushort> ShiftedRight(Vector<ushort> values, int bits) => values >>> bits;
#endif
}
