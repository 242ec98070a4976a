// Runs the frozen graph through TensorFlow's C library, on the sample input that every export has:
//
//   dotnet run inference_graph_pb
//
// Unless .NET finds that library, TENSORFLOW_LIBRARY names its file. On Windows, use tensorflow.dll from
// tensorflow.org/install/lang_c. On Linux, the Python wheel's tensorflow/libtensorflow_cc.so.2 works.
// Prepare your own inputs by the rules in docs/export.md, or let the Slimheads package do it.

using System.Globalization;
using System.Text.Json.Nodes;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
var path = Path.Combine(args.FirstOrDefault(""), "frozen_inference_graph.pb");
if (!File.Exists(path))
{
    Console.Error.WriteLine($"{path} does not exist. Give an export folder.");
    return 2;
}
var graph = new FrozenGraph(path);
var model = JsonNode.Parse(graph.ReadString("model_json"));
var sample = JsonNode.Parse(File.ReadAllText(Path.Combine(args[0], "sample_expected.json")))["prepared_input"];

long[] shape = [1, .. ShapeOf(sample)];
using var input = (string)model["input"]["kind"] == "text"
    ? Tensor.Of(Flattened(sample).ToArray(), shape)
    : Tensor.Of(Flattened(sample).Select(level => (byte)level).ToArray(), shape);
foreach (var head in model["heads"].AsArray())
{
    var values = graph.Run((string)model["input"]["tensor"], input, (string)head["tensor"]);
    Console.WriteLine($"{head["tensor"]} {string.Join(' ', values)}");
}
return 0;

static long[] ShapeOf(JsonNode node) => node is JsonArray rows ? [rows.Count, .. ShapeOf(rows[0])] : [];

static IEnumerable<int> Flattened(JsonNode node) => node is JsonArray rows ? rows.SelectMany(Flattened) : [(int)node];
