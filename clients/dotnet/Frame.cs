using System.Runtime.InteropServices;

namespace Slimheads;

/// <summary>Mono16 is little-endian, with its values in the low bits. The fourth byte of Bgra is ignored.</summary>
public enum PixelFormat { Mono8, Mono16, Rgb, Bgr, Bgra }

/// <summary>A rectangle, in pixels.</summary>
public readonly record struct Box(int Left, int Top, int Width, int Height);

/// <summary>A camera's buffer. It is neither copied nor kept.</summary>
public readonly ref struct Frame
{
    private const long MostPixels = 80_000_000;
    private readonly ReadOnlySpan<byte> pixels;
    private readonly int stride;

    /// <param name="stride">Bytes from one row to the next; 0 for rows without padding.</param>
    public Frame(ReadOnlySpan<byte> pixels, int width, int height, PixelFormat format, int stride = 0)
    {
        var needed = SizeOf(width, height, format, ref stride);
        if (pixels.Length < needed)
            throw new SlimheadsException(
                $"The buffer has {pixels.Length} bytes, but {width}x{height} {format} needs {needed}.");
        this.pixels = pixels;
        this.stride = stride;
        (Width, Height, Format) = (width, height, format);
    }

    /// <param name="stride">Bytes from one row to the next; 0 for rows without padding.</param>
    public unsafe Frame(IntPtr pixels, int width, int height, PixelFormat format, int stride = 0)
        : this(
            pixels == IntPtr.Zero ? [] : new((void*)pixels, SizeOf(width, height, format, ref stride)),
            width, height, format, stride)
    {
    }

    public int Width { get; }
    public int Height { get; }
    public PixelFormat Format { get; }
    internal int PixelSize => SizeOf(Format);
    internal bool IsColour => PixelSize >= 3;

    /// <summary>Where red (0), green (1) or blue (2) lies within a pixel.</summary>
    internal int Offset(int channel) => !IsColour ? 0 : Format == PixelFormat.Rgb ? channel : 2 - channel;

    internal ReadOnlySpan<byte> Row(int y) => pixels.Slice(y * stride, Width * PixelSize);

    /// <summary>The region that a model sees, with 8 bits a channel.</summary>
    internal Frame Shown(Box? roi, int? bitDepth)
    {
        var (left, top, width, height) = roi ?? new Box(0, 0, Width, Height);
        if (left < 0 || top < 0 || width < 1 || height < 1 || width > Width - left || height > Height - top)
            throw new SlimheadsException(
                $"The region {left},{top},{width},{height} does not fit in a frame of {Width}x{Height}.");
        var region = new Frame(pixels.Slice(top * stride + left * PixelSize), width, height, Format, stride);
        return Format == PixelFormat.Mono16 ? region.Narrowed(bitDepth).Frame : region;
    }

    private Image Narrowed(int? bitDepth)
    {
        var bits = bitDepth ?? OnlyPossibleDepth();
        var most = (1 << bits) - 1;
        var scale = (float)(255.0 / most);
        var levels = Enumerable.Range(0, most + 1).Select(value => (byte)Math.Round(value * scale)).ToArray();
        var image = new Image(Width, Height);
        for (var y = 0; y < Height; y++)
        {
            var source = MemoryMarshal.Cast<byte, ushort>(Row(y));
            var target = image.Row(y);
            for (var x = 0; x < source.Length; x++)
            {
                if (source[x] > most)
                    throw new SlimheadsException($"The frame's values need more than {bits} bits. Set BitDepth.");
                target[x] = levels[source[x]];
            }
        }
        return image;
    }

    /// <summary>Values that fill 16 bits, or were widened from 8, leave no doubt.</summary>
    private int OnlyPossibleDepth()
    {
        bool isRepeated = true, isShifted = true;
        for (var y = 0; y < Height; y++)
        {
            foreach (var value in MemoryMarshal.Cast<byte, ushort>(Row(y)))
            {
                if (value >= 1 << 14) return 16;
                isRepeated &= value % 257 == 0;
                isShifted &= value % 256 == 0;
            }
        }
        if (isRepeated || isShifted) return 16;
        throw new SlimheadsException("The frame is a dark 16-bit one, or has fewer bits. Say which with BitDepth.");
    }

    private static int SizeOf(PixelFormat format) => format switch
    {
        PixelFormat.Mono8 => 1,
        PixelFormat.Mono16 => 2,
        PixelFormat.Rgb or PixelFormat.Bgr => 3,
        PixelFormat.Bgra => 4,
        _ => throw new SlimheadsException($"There is no pixel format {format}."),
    };

    private static int SizeOf(int width, int height, PixelFormat format, ref int stride)
    {
        if (width < 1 || height < 1 || (long)width * height > MostPixels)
            throw new SlimheadsException($"A frame has 1 to {MostPixels} pixels, not {width}x{height}.");
        var row = width * SizeOf(format);
        stride = stride == 0 ? row : stride;
        var size = (long)stride * (height - 1) + row;
        if (stride < row || size > int.MaxValue)
            throw new SlimheadsException($"The stride {stride} does not suit rows of {row} bytes.");
        return (int)size;
    }
}
