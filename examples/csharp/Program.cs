// Runs the frozen graph through TensorFlow's C library. TENSORFLOW_LIBRARY names that library's file.
// On Windows, use tensorflow.dll from tensorflow.org/install/lang_c: the DLL in the Python wheel is an empty stub.
// On Linux, the wheel's tensorflow/libtensorflow_cc.so.2 works.
//
//   dotnet run frozen_inference_graph.pb picture.png
//   dotnet run frozen_inference_graph.pb "a text to classify"

using System.Globalization;
using System.Text.Json.Nodes;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
var graph = new FrozenGraph(args[0]);
var model = JsonNode.Parse(graph.ReadString("model_json"));
var spec = model["input"];

using var input = (string)spec["kind"] == "image"
    ? Tensor.Of(Inputs.Resize(FrozenGraph.DecodePicture(args[1]), spec), 1, (int)spec["height"], (int)spec["width"], (int)spec["channels"])
    : Tensor.Of(Inputs.TokenIds(args[1], spec), 1, (int)spec["length"]);

foreach (var head in model["heads"].AsArray())
    Console.WriteLine($"{head["tensor"]} {string.Join(' ', graph.Run((string)spec["tensor"], input, (string)head["tensor"]))}");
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
