// The resize rule and the token rule. With OpenCvSharp, Cv2.Resize and InterpolationFlags.Area do the first.

using System.Text;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;

record Picture(byte[] Rgb, int Width, int Height);

static class Inputs
{
    public static byte[] Resize(Picture picture, JsonNode spec)
    {
        int width = (int)spec["width"], height = (int)spec["height"], channels = (int)spec["channels"];
        int[] roi = spec["roi"]?.AsArray().Select(value => (int)value).ToArray() ?? [0, 0, picture.Width, picture.Height];
        int roiLeft = roi[0], roiTop = roi[1], roiWidth = roi[2], roiHeight = roi[3];
        if (roiLeft + roiWidth > picture.Width || roiTop + roiHeight > picture.Height)
            throw new ArgumentException("The model's roi does not fit in the picture.");
        double across = (double)roiWidth / width, down = (double)roiHeight / height;

        int Pixel(int x, int y, int channel)
        {
            var rgb = picture.Rgb.AsSpan(3 * ((roiTop + y) * picture.Width + roiLeft + x));
            return channels == 3 ? rgb[channel] : (9798 * rgb[0] + 19235 * rgb[1] + 3735 * rgb[2] + 16384) >> 15;
        }

        // INTER_AREA when both sides shrink: the mean of the source pixels that a target pixel covers.
        int Averaged(int x, int y, int channel)
        {
            double sum = 0;
            for (var row = (int)(y * down); row < Math.Min((y + 1) * down, roiHeight); row++)
                for (var column = (int)(x * across); column < Math.Min((x + 1) * across, roiWidth); column++)
                    sum += Pixel(column, row, channel) * Overlap(column, x, across) * Overlap(row, y, down);
            return (int)(sum / (across * down) + 0.5);
        }

        // INTER_AREA when a side grows: a blend of two neighbours each way, in 11-bit fixed point.
        int Blended(int x, int y, int channel)
        {
            var (left, right, sideways) = Taps(x, roiWidth, width);
            var (top, bottom, downwards) = Taps(y, roiHeight, height);
            int Row(int at) => (Pixel(left, at, channel) * (2048 - sideways) + Pixel(right, at, channel) * sideways) >> 4;
            return (((Row(top) * (2048 - downwards)) >> 16) + ((Row(bottom) * downwards) >> 16) + 2) >> 2;
        }

        Func<int, int, int, int> resize = across >= 1 && down >= 1 ? Averaged : Blended;
        return [.. Enumerable.Range(0, height * width * channels)
            .Select(at => (byte)resize(at / channels % width, at / channels / width, at % channels))];
    }

    // A line keeps its proportions, but for the model's stretch.
    public static int LineWidth(Picture picture, JsonNode spec)
    {
        var steps = (int)(picture.Width * (double)spec["stretch"] * (int)spec["height"] / picture.Height / (int)spec["step"] + 0.5);
        return Math.Clamp(steps * (int)spec["step"], (int)spec["min_width"], (int)spec["max_width"]);
    }

    public static int[] TokenIds(string text, JsonNode spec)
    {
        if (spec["encoder"] != null) throw new NotSupportedException("This model also needs the ids from tokenizer.json.");
        var places = spec["vocabulary"].AsArray().Index().ToDictionary(entry => (string)entry.Item, entry => entry.Index);
        // .NET matches UTF-16 units, so characters past U+FFFF are spelled as surrogate pairs.
        var pattern = ((string)spec["token_pattern"])
            .Replace("\U00010000-\U0010ffff", @"\ud800-\udfff").Replace("]+|", @"]+|[\ud800-\udbff].|");
        var ids = Regex.Matches(Lower(text.Normalize(NormalizationForm.FormKC)), pattern)
            .Select(token => places.GetValueOrDefault(token.Value, 1));
        return [.. ids.Concat(new int[(int)spec["length"]]).Take((int)spec["length"])];
    }

    // Unicode's two special cases, which .NET leaves out: the dotted capital I, and a sigma that ends a word.
    static string Lower(string text)
    {
        const string cased = @"[\p{Lu}\p{Ll}\p{Lt}]", skipped = @"['’.:·^`\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}]*";
        return Regex.Replace(text, $"(?<={cased}{skipped})Σ(?!{skipped}{cased})", "ς").Replace("İ", "i\u0307").ToLowerInvariant();
    }

    static double Overlap(int source, int target, double scale) =>
        Math.Min(source + 1, (target + 1) * scale) - Math.Max(source, target * scale);

    static (int, int, int) Taps(int target, int from, double to)
    {
        var first = (int)(target * (1 / (to / from)));
        var share = Math.Max(0, target + 1 - (first + 1) * (to / from)) % 1;
        return (first, Math.Min(first + 1, from - 1), (int)Math.Round(share * 2048));
    }
}
