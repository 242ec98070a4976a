// Answers a file of requests with the .NET library. README.md, one folder up, has the format.

using System.Diagnostics;
using System.Text.Json;
using System.Text.Json.Nodes;
using Slimheads;

var naming = new JsonSerializerOptions { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };
foreach (var request in JsonNode.Parse(File.ReadAllText(args[0])).AsArray())
    Console.WriteLine(JsonSerializer.Serialize(OrError(() => Answer(request)), naming));

object Answer(JsonNode request)
{
    var (path, options) = ((string)request["model"], request["options"]);
    using var reader = (bool)request["reads"] ? new Reader(path, options.Deserialize<ReaderOptions>(naming)) : null;
    using var predictor = reader == null ? new Predictor(path, options.Deserialize<PredictorOptions>(naming)) : null;
    var calls = request["inputs"].AsArray().Select(input => Call(reader, predictor, input)).ToArray();
    if (request["calls"] is { } count) return Measured(calls[0], (int)count);
    return calls.AsParallel().AsOrdered().WithDegreeOfParallelism(4).Select(OrError).ToArray();
}

static Func<object> Call(Reader reader, Predictor predictor, JsonNode input)
{
    if ((string)input["text"] is { } text) return () => Flat(predictor.Predict(text));
    var pixels = File.ReadAllBytes((string)input["file"]);
    var format = (PixelFormat)Enum.Parse(typeof(PixelFormat), (string)input["format"], ignoreCase: true);
    var (width, height, stride) = ((int)input["width"], (int)input["height"], (int)input["stride"]);
    return () =>
    {
        var frame = new Frame(pixels, width, height, format, stride);
        return reader != null ? reader.Read(frame) : Flat(predictor.Predict(frame));
    };
}

static object Flat(Prediction one) => new
{
    one.Answers,
    one.Tags,
    one.Verdict,
    one.RejectScore,
    one.Reason,
    one.Defect,
    HeatMap = one.HeatMap?.Cast<float>(),
};

static object OrError(Func<object> call)
{
    try
    {
        return call();
    }
    catch (SlimheadsException error)
    {
        return new { Error = error.Message };
    }
}

static object Measured(Func<object> call, int count)
{
    var (times, statuses) = (new double[count], new string[2]);
    for (var number = 0; number < count; number++)
    {
        var clock = Stopwatch.StartNew();
        call();
        times[number] = clock.Elapsed.TotalMilliseconds;
        if (number == count / 4) statuses[0] = File.ReadAllText("/proc/self/status");
    }
    statuses[1] = File.ReadAllText("/proc/self/status");
    return new { times, statuses };
}
