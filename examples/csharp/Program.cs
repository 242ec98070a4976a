// Runs the frozen graph through TensorFlow's C library. Unless .NET finds it, TENSORFLOW_LIBRARY names its file.
// On Windows, use tensorflow.dll from tensorflow.org/install/lang_c: the DLL in the Python wheel is an empty stub.
// On Linux, the wheel's tensorflow/libtensorflow_cc.so.2 works.
//
//   dotnet run frozen_inference_graph.pb picture.png
//   dotnet run frozen_inference_graph.pb "a text to classify"
//   dotnet run inference_graph_pb frame.png [more.png ...] [--pattern "LOT\d{4}" ...]

using System.Globalization;
using System.Text.Json.Nodes;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
AppDomain.CurrentDomain.UnhandledException += (_, failure) =>
{
    Console.Error.WriteLine(((Exception)failure.ExceptionObject).Message);
    Environment.Exit(2);
};
if (args.Length < 2) throw new ArgumentException("Give a frozen graph and an input, or an export folder and frames.");
if (Directory.Exists(args[0]))
{
    ReadFrames.Run(args[0], args[1..]);
    return;
}
var graph = new FrozenGraph(args[0]);
var model = JsonNode.Parse(graph.ReadString("model_json"));
var spec = model["input"];

var picture = (string)spec["kind"] == "text" ? null : FrozenGraph.DecodePicture(args[1]);
if ((string)spec["kind"] == "line") spec["width"] = Inputs.LineWidth(picture, spec);
using var input = picture is null
    ? Tensor.Of(Inputs.TokenIds(args[1], spec), 1, (int)spec["length"])
    : Tensor.Of(Inputs.Resize(picture, spec), 1, (int)spec["height"], (int)spec["width"], (int)spec["channels"]);

foreach (var head in model["heads"].AsArray())
    Console.WriteLine($"{head["tensor"]} {string.Join(' ', graph.Run((string)spec["tensor"], input, (string)head["tensor"]))}");
if (model["alphabet"] is JsonArray alphabet)
{
    // The likeliest column at each step, without repeats and then without blanks.
    var steps = graph.Run((string)spec["tensor"], input, "probabilities").Chunk(alphabet.Count + 1);
    var path = steps.Select(step => Array.IndexOf(step, step.Max())).ToArray();
    var kept = path.Where((column, at) => column > 0 && (at == 0 || column != path[at - 1]));
    Console.WriteLine($"answer: {string.Concat(kept.Select(column => (string)alphabet[column - 1]))}");
}
if ((bool)model["exclusive"])
{
    var probabilities = graph.Run((string)spec["tensor"], input, "probabilities");
    var best = Array.IndexOf(probabilities, probabilities.Max());
    Console.WriteLine($"answer: {model["classes"][best]} {probabilities[best]}");
}
if (model["inspection"] is { } inspection)
{
    var score = graph.Run((string)spec["tensor"], input, "reject_score")[0];
    Console.WriteLine($"verdict: {(score < (double)inspection["threshold"] ? "pass" : "reject")} {score}");
}
